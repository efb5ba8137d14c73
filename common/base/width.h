#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace harrow {

// In a terminal's columns: two for a wide character, and none for a combining one.
size_t WidthOf(std::string_view text);

// Ends in "…" if it was cut. A character keeps its combining marks.
std::string CutToWidth(std::string_view text, size_t width);

}  // namespace harrow
