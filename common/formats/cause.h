#pragma once

#include <string>
#include <string_view>

namespace harrow::results {

// The one line that best says why a program failed, from the end of its output. Short and printable.
std::string CauseIn(std::string_view output);

}  // namespace harrow::results
