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

}  // namespace harrow
