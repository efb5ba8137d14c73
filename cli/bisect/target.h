#pragma once

#include "cli/bisect/judge.h"
#include "cli/client.h"
#include "cli/command.h"

namespace harrow::cli::bisect {

// Finds the one case that the arguments name, and decides what counts as bad for it.
Question QuestionOf(Client& client, const Arguments& arguments);

// The idle devices that could run the case now.
size_t FreeDevices(Client& client, const Question& question);

}  // namespace harrow::cli::bisect
