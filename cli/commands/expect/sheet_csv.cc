#include "cli/commands/expect/sheet_csv.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <set>

#include "cli/commands/expect/baseline_word.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

// An import takes the apostrophe off again.
std::string BaselineLine(Names cells) {
  for (std::string& cell : cells) {
    cell = std::string(Trimmed(Printable(cell)));
    if (cell.find_first_of("=+-@#'") == 0) cell.insert(0, 1, '\'');
    if (cell.find_first_of(",;\"#") != std::string::npos) {
      cell = '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
    }
  }
  return absl::StrJoin(cells, ",") + '\n';
}

// A spreadsheet knows no comments: it splits them into cells, none of which may be a formula.
std::string CommentLine(std::string_view comment) {
  std::string line = "# ";
  bool starts_cell = false;
  for (const char c : Printable(comment)) {
    if (starts_cell && std::string_view("=+-@").find(c) != std::string_view::npos) line += '\'';
    if (c != ' ' && c != '"') starts_cell = c == ',' || c == ';';
    line += c;
  }
  return line + '\n';
}

std::string CommentsAbove(const BaselineSheet::Row& row) {
  std::string text;
  std::set<std::string_view> seen;
  for (const v1::Expectation* cell : row.cells) {
    if (cell == nullptr) continue;
    for (const std::string_view line : Split(cell->reason(), '\n')) {
      if (!Trimmed(line).empty() && seen.insert(line).second) text += CommentLine(line);
    }
  }
  return text;
}

Names CountersOf(const BaselineSheet& sheet) {
  if (sheet.layout != BaselineLayout::kPytorch) return {};
  std::set<std::string> others;
  for (const BaselineSheet::Row& row : sheet.rows) {
    for (const auto& [name, value] : row.cells.front()->limits()) others.insert(name);
    for (const auto& [name, value] : row.cells.front()->metrics()) others.insert(name);
  }
  Names counters = {"graph_breaks"};
  others.erase(counters.front());
  counters.insert(counters.end(), others.begin(), others.end());
  return counters;
}

std::string CounterCell(const v1::Expectation& expectation, const std::string& name) {
  const auto& figures = expectation.limits().contains(name) ? expectation.limits() : expectation.metrics();
  return figures.contains(name) ? fmt::format("{}", figures.at(name)) : "";
}

}  // namespace

std::string BaselineCsv(const BaselineSheet& sheet) {
  const Names counters = CountersOf(sheet);
  Names header = {"name"};
  header.insert(header.end(), sheet.columns.begin(), sheet.columns.end());
  header.insert(header.end(), counters.begin(), counters.end());
  std::string text = BaselineLine(header);
  for (const BaselineSheet::Row& row : sheet.rows) {
    Names cells = {row.model};
    for (const v1::Expectation* cell : row.cells) cells.push_back(cell == nullptr ? "" : BaselineWord(*cell));
    for (const std::string& counter : counters) cells.push_back(CounterCell(*row.cells.front(), counter));
    text += CommentsAbove(row) + BaselineLine(cells);
  }
  return text;
}

}  // namespace harrow::cli
