#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/names.h"

namespace harrow {

// The name that is `wanted`, or else the one that ends with it after some punctuation, as TestSum::test_add does with
// test_add. Absent if there is none. If there are several, it throws FailedPrecondition with the choices.
std::optional<std::string> FullName(std::string_view noun, std::string_view wanted, const Names& names);

}  // namespace harrow
