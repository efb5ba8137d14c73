#pragma once

#include "cli/arguments/command.h"
#include "cli/client/client.h"
#include "common/bisect/judge.h"

namespace harrow::cli::bisect {

using harrow::bisect::Judge;
using harrow::bisect::Positions;
using harrow::bisect::Reading;
using harrow::bisect::Search;
using harrow::bisect::Trial;

struct Target : harrow::bisect::Target {
  v1::Job job;
  // It takes the values.
  std::string param;
};

// Finds the one case that the arguments name, and decides what counts as bad for it.
Target TargetOf(Client& client, const Arguments& arguments);

// The idle devices that could run the case now.
size_t FreeDevices(Client& client, const Target& target);

}  // namespace harrow::cli::bisect
