#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/names.h"

namespace harrow {

struct CsvRow {
  int line = 0;
  Names cells;
};

// Reads RFC 4180, with cells trimmed. Rows with nothing in them, and lines that start with `#`, are left out.
// A quote that is never closed is InvalidInput.
std::vector<CsvRow> ParseCsv(std::string_view text, char separator);

// Whether a spreadsheet, or its user, would label a row of sums or means so.
bool IsTotalLabel(std::string_view cell);

}  // namespace harrow
