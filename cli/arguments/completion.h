#pragma once

#include <span>
#include <string>

#include "cli/arguments/command.h"

namespace harrow::cli {

// What the last of the words after `harrow` could become. With none, a shell offers files.
Names Completions(const Commands& commands, std::span<const std::string> words);

}  // namespace harrow::cli
