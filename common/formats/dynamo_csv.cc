// The CSV of PyTorch's benchmarks/dynamo. Its columns differ by version and by how far a run got, so they go by name.

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/csv.h"
#include "common/formats/results.h"
#include "common/formats/statuses.h"

namespace harrow::results {
namespace {

// Some workflows append a file's name to each of its lines, the header included, before they join the files.
bool IsAppendedFileName(const std::string& cell) { return cell.ends_with(".csv"); }

// The columns' names as the harness spells them, or none if this row is not a header.
Names AsDynamoHeader(Names cells) {
  for (std::string& cell : cells) {
    absl::AsciiStrToLower(&cell);
    std::ranges::replace(cell, ' ', '_');
  }
  const auto has = [&](const char* name) { return std::ranges::count(cells, name) > 0; };
  return has("name") && (has("accuracy") || has("speedup")) ? cells : Names();
}

char SeparatorOfHeader(std::string_view text) {
  for (const std::string_view line : Split(text, '\n')) {
    for (const char separator : {',', ';', '\t', '|'}) {
      Names cells;
      for (const std::string_view cell : Split(line, separator)) std::erase(cells.emplace_back(Trimmed(cell)), '"');
      if (!AsDynamoHeader(cells).empty()) return separator;
    }
  }
  throw InvalidInput("no line is a header with the columns `name`, and `accuracy` or `speedup`");
}

bool LooksNumeric(const std::string& cell) {
  return std::ranges::any_of(cell, absl::ascii_isdigit) && std::ranges::none_of(cell, absl::ascii_isalpha);
}

// Beside a decimal comma, a point groups thousands. Without one, "1,234" could be either, and is no number.
std::optional<double> CellNumber(std::string cell, bool has_decimal_comma) {
  if (has_decimal_comma) {
    std::erase(cell, '.');
    std::ranges::replace(cell, ',', '.');
  } else if (cell.find('.') != std::string::npos && cell.rfind(',') < cell.find('.')) {
    std::erase(cell, ',');
  }
  double number = 0;
  return absl::SimpleAtod(cell, &number) ? std::optional(number) : std::nullopt;
}

// Dropped, it would leave a metric unjudged, and under `speedup` it would make a failure.
bool IsGarbledNumber(const std::string& column, const std::string& cell) {
  // Some models have a list of them.
  if (column == "batch_size") return false;
  const auto is_digit_or_foreign = [](char c) { return absl::ascii_isdigit(c) || !absl::ascii_isascii(c); };
  const bool is_judged = UsualMetrics(v1::RESULT_FORMAT_DYNAMO_CSV).contains(column) || IsLimitedCounter(column);
  return is_judged ? std::ranges::any_of(cell, is_digit_or_foreign) : LooksNumeric(cell);
}

v1::Case ReadDynamoRow(const Values& cells, char separator) {
  v1::Case row;
  auto& metrics = *row.mutable_metrics();
  // Spreadsheets that write a decimal comma separate with `;`.
  const bool has_decimal_comma = separator == ';' && std::ranges::any_of(cells, [](const auto& named) {
                                   const auto& [column, cell] = named;
                                   return column != "batch_size" && LooksNumeric(cell) &&
                                          cell.find(',') != std::string::npos && cell[cell.find_last_of(",.")] == ',';
                                 });
  for (const auto& [column, cell] : cells) {
    const bool is_text = column.empty() || column == "dev" || column == "name" || column == "tag" ||
                         column == "accuracy" || IsAppendedFileName(column);
    if (column == "message") {
      row.set_message(cell);
    } else if (const std::optional<double> number = is_text ? std::nullopt : CellNumber(cell, has_decimal_comma)) {
      metrics[column] = *number;
    } else if (!is_text && IsGarbledNumber(column, cell)) {
      throw InvalidInput("{} under `{}` is not a plain number; write it as in 1234.5", Quoted(cell), Printable(column));
    }
  }
  if (const auto accuracy = cells.find("accuracy"); accuracy != cells.end()) {
    row.set_status(accuracy->second);
    row.set_outcome(OutcomeOfAccuracy(accuracy->second));
    if (row.outcome() == v1::OUTCOME_FAIL && MayMeanPass(row.status())) {
      throw InvalidInput("{} under `accuracy` is no word of the harness; did you mean 'pass'?", Quoted(row.status()));
    }
  } else if (metrics.contains("speedup") && metrics.at("speedup") > 0 && std::isfinite(metrics.at("speedup"))) {
    row.set_outcome(v1::OUTCOME_PASS);
  } else {
    // Its zeros are not measurements.
    metrics.clear();
    row.set_outcome(v1::OUTCOME_FAIL);
    if (row.message().empty()) row.set_message("the harness measured nothing; its log has the cause");
  }
  return row;
}

// Stray text between the rows, or under them.
bool IsRemark(const Names& cells, const Values& by_column) {
  return by_column.at("name").empty() && std::ranges::count(cells, "") + 1 == std::ssize(cells);
}

// A spreadsheet's closing row. It has no status, and its label comes first.
bool IsTotal(const Names& cells, const Values& by_column) {
  const auto accuracy = by_column.find("accuracy");
  if (accuracy != by_column.end()) {
    return std::ranges::none_of(accuracy->second, absl::ascii_isalpha) && std::ranges::any_of(cells, IsTotalLabel);
  }
  return IsTotalLabel(*std::ranges::find_if_not(cells, &std::string::empty));
}

// Colours get in where a file was put together from a terminal's output.
Names WithoutColours(Names cells) {
  for (std::string& cell : cells) {
    if (cell.find('\x1B') != std::string::npos) cell = std::string(Trimmed(Printable(cell)));
  }
  return cells;
}

void CheckRowIsWhole(const Names& header, const Names& cells, const Values& by_column) {
  if (by_column.at("name").empty()) throw InvalidInput("the row has no `name`");
  const char* result = by_column.contains("accuracy") ? "accuracy" : "speedup";
  if (std::ranges::find(header, result) - header.begin() >= std::ssize(cells)) {
    throw InvalidInput("the row ends before `{}`; was the file cut short?", result);
  }
}

}  // namespace

Rows ReadDynamoCsv(std::string_view text, OnlyModel only) {
  CheckTableSize(text);
  const char separator = SeparatorOfHeader(text);
  Rows rows;
  Names header;
  const std::vector<CsvRow> table = ParseCsv(text, separator);
  for (const auto& [line, written] : table) {
    const Names cells = WithoutColours(written);
    if (std::ranges::all_of(cells, &std::string::empty)) continue;
    // Files that were joined have a header before each part.
    if (Names columns = AsDynamoHeader(cells); !columns.empty()) {
      CheckHeaderSize(columns);
      CheckAtMost(kMaxCells, "cells", columns.size() * table.size());
      header = std::move(columns);
      continue;
    }
    Values by_column;
    for (size_t i = 0; i < header.size(); ++i) by_column.emplace(header[i], i < cells.size() ? cells[i] : "");
    if (header.empty() || IsRemark(cells, by_column) || (only && by_column["name"] != *only)) continue;
    if (!only && IsTotal(cells, by_column)) continue;
    Row& row = rows.emplace_back();
    row.model = by_column["name"];
    if (const auto name = std::ranges::find_if(cells, IsAppendedFileName); name != cells.end()) row.origin = *name;
    try {
      if (!only) CheckRowIsWhole(header, cells, by_column);
      row.result = ReadDynamoRow(by_column, separator);
    } catch (const InvalidInput& error) {
      throw InvalidInput("line {}: {}", line, error.what());
    }
  }
  return rows;
}

}  // namespace harrow::results
