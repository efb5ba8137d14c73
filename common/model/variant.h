#pragma once

#include <string>
#include <string_view>

#include "common/base/names.h"

// A variant as one string, "dtype=bfloat16,mode=training": axes in order of name, so that equal variants are equal
// text.
namespace harrow {

std::string FormatVariant(const Values& variant);
Values ParseVariant(std::string_view text);

void CheckAxisValue(const std::string& value);

}  // namespace harrow
