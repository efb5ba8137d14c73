#include "common/base/bounds.h"

#include <algorithm>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {

void CheckAtMost(size_t limit, std::string_view things, size_t count) {
  if (count > limit) throw InvalidInput("there are more than {} {}; split the file", limit, things);
}

void CheckTableSize(std::string_view text, size_t max_lines) {
  CheckAtMost(max_lines, "lines", std::ranges::count(text, '\n'));
  const auto is_separator = [](char c) { return c == ',' || c == ';' || c == '\t' || c == '|'; };
  CheckAtMost(kMaxCells, "cells", std::ranges::count_if(text, is_separator));
}

void CheckHeaderSize(const Names& header) {
  constexpr size_t kMaxColumns = 1000;
  constexpr size_t kMaxColumnBytes = 255;
  CheckAtMost(kMaxColumns, "columns", header.size());
  for (const std::string& column : header) {
    if (column.size() <= kMaxColumnBytes) continue;
    throw InvalidInput("{} cannot name a column: use at most {} bytes", Quoted(column), kMaxColumnBytes);
  }
}

}  // namespace harrow
