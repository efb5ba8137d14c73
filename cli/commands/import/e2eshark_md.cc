#include "cli/commands/import/e2eshark_md.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <optional>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

// The cells of a table's row, trimmed and without Markdown's backslashes. Other lines have none.
Names MarkdownCells(std::string_view line) {
  Names cells(1);
  for (size_t i = 0; i < line.size(); ++i) {
    if (line[i] == '|') {
      cells.emplace_back();
      continue;
    }
    if (line[i] == '\\' && i + 1 < line.size() && absl::ascii_ispunct(line[i + 1])) ++i;
    cells.back() += line[i];
  }
  if (cells.size() == 1) return {};
  for (std::string& cell : cells) cell = std::string(Trimmed(cell));
  if (cells.back().empty()) cells.pop_back();
  if (cells.front().empty()) cells.erase(cells.begin());
  return cells;
}

// The line under a header, or an empty one.
bool HoldsNoModel(const Names& cells) {
  return std::ranges::all_of(cells, [](const auto& cell) { return cell.find_first_not_of(":-") == std::string::npos; });
}

// The columns' names in lower case, or none if this is not the header of the table of models.
Names AsModelsHeader(Names cells) {
  for (std::string& cell : cells) absl::AsciiStrToLower(&cell);
  return std::ranges::count(cells, "test") > 0 && std::ranges::count(cells, "exit status") > 0 ? cells : Names();
}

// Reads "**TOTAL TESTS = 507**".
std::optional<size_t> StatedTotal(std::string_view line) {
  std::string plain = absl::AsciiStrToLower(std::string(line));
  std::erase_if(plain, [](char c) { return c == '*' || c == ' '; });
  absl::string_view rest = plain;
  size_t total = 0;
  if (!absl::ConsumePrefix(&rest, "totaltests=") || !absl::SimpleAtoi(rest, &total)) return std::nullopt;
  return total;
}

results::Row ReadModelRow(const Names& header, const Names& cells) {
  if (cells.size() < header.size()) {
    throw InvalidInput("the row has {} of {}; was the file cut short?", cells.size(), Count(header.size(), "cell"));
  }
  Values by_column;
  for (size_t i = 0; i < header.size(); ++i) by_column[header[i]] = cells[i];
  if (by_column["test"].empty() || by_column["exit status"].empty()) {
    throw InvalidInput("the row lacks its `Test` or its `Exit Status`");
  }
  const std::string& time = by_column["mean benchmark time (ms)"];
  // The bounds of the result formats.
  constexpr size_t kMaxStatusBytes = 200;
  constexpr size_t kMaxNotesBytes = 4000;
  results::Row row;
  row.model = by_column["test"];
  row.result = results::E2esharkCase(Shortened(by_column["exit status"], kMaxStatusBytes), time,
                                     Shortened(by_column["notes"], kMaxNotesBytes));
  if (row.result.metrics().empty() && std::ranges::any_of(time, absl::ascii_isdigit)) {
    throw InvalidInput("the time {} is not a plain number; write it as in 1234.5", Quoted(time));
  }
  return row;
}

// Takes a file line by line. One that was joined from several summaries has a total before each table.
class SummaryReader {
 public:
  void Read(std::string_view line) {
    const Names cells = MarkdownCells(line);
    if (const std::optional<size_t> total = StatedTotal(line)) {
      // It is stated twice, so only one that differs or follows a table starts another summary.
      if (has_table_ || total != total_) EndSummary();
      total_ = total;
    } else if (Names columns = AsModelsHeader(cells); !columns.empty()) {
      CheckHeaderSize(columns);
      header_ = std::move(columns);
      has_table_ = true;
    } else if (line.starts_with("##")) {
      header_.clear();
    } else if (!header_.empty() && !HoldsNoModel(cells)) {
      rows_.push_back(ReadModelRow(header_, cells));
    }
  }

  results::Rows Finish() {
    if (!has_table_ && !total_) throw InvalidInput("it has no table with the columns `Test` and `Exit Status`");
    EndSummary();
    return std::move(rows_);
  }

 private:
  void EndSummary() {
    const size_t count = rows_.size() - rows_before_;
    if (total_ && count != *total_) {
      throw InvalidInput("TOTAL TESTS is {}, but the table has {}; get the whole file, as it was published", *total_,
                         Count(count, "row"));
    }
    rows_before_ = rows_.size();
    header_.clear();
    has_table_ = false;
  }

  results::Rows rows_;
  size_t rows_before_ = 0;
  std::optional<size_t> total_;
  bool has_table_ = false;
  // Empty outside the table of models.
  Names header_;
};

void RefuseOtherReports(std::string_view text) {
  if (text.find("Test Run Comparison Report") != std::string_view::npos) {
    throw InvalidInput(
        "it compares two runs, and lists only what changed; import each run's summary.md, then use `harrow compare`");
  }
  if (Trimmed(text).starts_with("Time (in seconds) report")) {
    throw InvalidInput("it is a report of times, which has no statuses; import the run's summary.md");
  }
}

}  // namespace

results::Rows ReadE2esharkMd(std::string_view text) {
  if (Trimmed(text).empty()) return {};
  CheckTableSize(text);
  RefuseOtherReports(text);
  SummaryReader reader;
  int number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    ++number;
    try {
      reader.Read(Trimmed(line));
    } catch (const InvalidInput& error) {
      throw InvalidInput("line {}: {}", number, error.what());
    }
  }
  return reader.Finish();
}

}  // namespace harrow::cli
