#pragma once

#include <cstddef>
#include <string_view>

#include "common/base/names.h"

// What a file becomes in memory can be many times its size, so readers count before they build.
// See docs/reference/limits.md.
namespace harrow {

inline constexpr size_t kMaxRows = 1'000'000;
inline constexpr size_t kMaxCells = 5'000'000;

// Throws InvalidInput, such as "there are more than 1000 columns; split the file".
void CheckAtMost(size_t limit, std::string_view things, size_t count);

// Bounds the lines of a text, and its cells whichever separator it turns out to have.
void CheckTableSize(std::string_view text, size_t max_lines = kMaxRows);

// Bounds the columns and their names, which every row repeats.
void CheckHeaderSize(const Names& header);

}  // namespace harrow
