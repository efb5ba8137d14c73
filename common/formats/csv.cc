#include "common/formats/csv.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <array>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {
namespace {

// Consumes one cell, up to but not including the separator or line end after it.
std::string TakeCell(std::string_view& text, char separator, int& line) {
  std::string cell;
  if (const size_t start = text.find_first_not_of(' '); start != std::string_view::npos && text[start] == '"') {
    text.remove_prefix(start);
    // Each quoted stretch after the first was a doubled quote.
    for (bool is_first = true; text.starts_with('"'); is_first = false) {
      const size_t close = text.find('"', 1);
      if (close == std::string_view::npos) throw InvalidInput("line {}: a quote is never closed", line);
      cell += is_first ? text.substr(1, close - 1) : text.substr(0, close);
      text.remove_prefix(close + 1);
    }
  }
  const std::string_view rest = text.substr(0, text.find_first_of(std::string{separator, '\n'}));
  const auto breaks = static_cast<int>(std::ranges::count(cell, '\n'));
  // The quote that seemed to close it opens a cell of a later row.
  if (breaks > 0 && !Trimmed(rest).empty()) throw InvalidInput("line {}: a quote is never closed", line);
  line += breaks;
  text.remove_prefix(rest.size());
  return std::string(Trimmed(cell.append(rest)));
}

}  // namespace

std::vector<CsvRow> ParseCsv(std::string_view text, char separator) {
  std::vector<CsvRow> rows;
  for (int line = 1; !text.empty(); ++line) {
    if (!text.starts_with('#')) {
      CsvRow row = {.line = line};
      for (row.cells.push_back(TakeCell(text, separator, line)); text.starts_with(separator);) {
        text.remove_prefix(1);
        row.cells.push_back(TakeCell(text, separator, line));
      }
      if (!std::ranges::all_of(row.cells, &std::string::empty)) rows.push_back(std::move(row));
    }
    const size_t end = text.find('\n');
    text.remove_prefix(end == std::string_view::npos ? text.size() : end + 1);
  }
  return rows;
}

bool IsTotalLabel(std::string_view cell) {
  if (cell.ends_with(':')) cell.remove_suffix(1);
  const std::string label = absl::AsciiStrToLower(std::string(cell));
  constexpr std::array kLabels = {"total", "totals", "grand total", "sum", "average", "mean", "geomean"};
  return std::ranges::count(kLabels, label) > 0;
}

}  // namespace harrow
