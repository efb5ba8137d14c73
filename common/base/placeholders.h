#pragma once

#include <string>
#include <string_view>

#include "common/base/names.h"

namespace harrow {

// Replaces each `{{name}}` with its value, in one pass, so a value is never read for placeholders itself.
// An unknown name is refused. Braces around anything but a name stay as they are.
std::string FillPlaceholders(std::string_view text, const Values& values);

Names PlaceholdersIn(std::string_view text);

}  // namespace harrow
