#pragma once

#include "cli/arguments/command.h"
#include "cli/client/client.h"
#include "cli/commands/bisect/judge.h"

namespace harrow::cli::bisect {

// Finds the one case that the arguments name, and decides what counts as bad for it.
Target TargetOf(Client& client, const Arguments& arguments);

// The idle devices that could run the case now.
size_t FreeDevices(Client& client, const Target& target);

}  // namespace harrow::cli::bisect
