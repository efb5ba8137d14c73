#include "common/formats/expectation_file.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include <algorithm>
#include <cmath>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/user_file.h"
#include "common/formats/csv.h"
#include "common/formats/statuses.h"

namespace harrow {
namespace {

using Axis = plan::SuiteSpec::Axis;

constexpr size_t kMaxFileExpectations = 250'000;
// The most that the coordinator stores.
constexpr size_t kMaxCommentBytes = 2000;

// "Inductor_timm.csv" as " inductor timm csv ", so that a search finds only whole words.
std::string SpacedWords(std::string text) {
  for (char& c : text) c = absl::ascii_isalnum(c) ? absl::ascii_tolower(c) : ' ';
  return " " + text + " ";
}

bool Spells(const std::string& file_name, const std::string& words) {
  return absl::StrContains(SpacedWords(fs::path(file_name).stem()), SpacedWords(words));
}

// The longest value that the name spells, with the parts before and after its first hyphen anywhere in it. Or else the
// first whose part before that hyphen it spells. Empty if there is none.
std::string ValueInFileName(const std::string& file_name, const Axis& axis) {
  const std::string words =
      absl::StrReplaceAll(SpacedWords(fs::path(file_name).stem()), {{" without ", " no "}, {" non ", " no "}});
  const auto spells = [&](const std::string& part) { return absl::StrContains(words, SpacedWords(part)); };
  std::string longest;
  std::string first;
  for (const std::string& value : axis.values()) {
    const size_t hyphen = value.find('-');
    if (!spells(value.substr(0, hyphen))) continue;
    if (first.empty()) first = value;
    if (value.size() > longest.size() && spells(value.substr(hyphen + 1))) longest = value;
  }
  if (!first.empty()) return longest.empty() ? first : longest;
  return std::ranges::count(axis.values(), "accuracy") > 0 ? "accuracy" : "";
}

bool IsOnlyAName(const plan::SuiteSpec& suite) {
  return suite.version().empty() && suite.command().empty() && suite.axes().empty();
}

std::string ColumnKey(std::string cell) {
  absl::AsciiStrToLower(&cell);
  std::ranges::replace(cell, ' ', '_');
  return cell;
}

// Empty for a row that has nothing in it.
Names CellsOfRow(std::string_view row, char separator) {
  const std::vector<CsvRow> rows = ParseCsv(row, separator);
  return rows.empty() ? Names() : rows.front().cells;
}

struct WrittenRow {
  std::string_view cells;
  // From its `#`, or empty.
  std::string_view comment;
};

// Consumes a line, and the further lines that a quoted cell in it takes.
WrittenRow TakeRow(std::string_view& text, char separator) {
  size_t at = 0;
  bool is_cell_start = true;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    if (text[at] == '#' && (Trimmed(text.substr(0, at)).empty() || text[at - 1] == ' ')) break;
    if (text[at] != '"' || !is_cell_start) {
      is_cell_start = text[at] == separator || (is_cell_start && text[at] == ' ');
      continue;
    }
    // A doubled quote closes one stretch, and opens the next.
    const size_t close = text.find('"', at + 1);
    const bool spans_lines = text.substr(at, close - at).find('\n') != std::string_view::npos;
    const size_t next = close == std::string_view::npos ? close : text.find_first_not_of(' ', close + 1);
    const bool ends_cell =
        next == std::string_view::npos || std::string{separator, '\n', '"', '#'}.find(text[next]) != std::string::npos;
    if (close == std::string_view::npos || (spans_lines && !ends_cell)) throw InvalidInput("a quote is never closed");
    at = close;
  }
  const size_t end = std::min(text.find('\n', at), text.size());
  const WrittenRow row = {text.substr(0, at), text.substr(at, end - at)};
  text.remove_prefix(std::min(end + 1, text.size()));
  return row;
}

// Takes the rows of a file in turn.
class BaselineReader {
 public:
  BaselineReader(const std::string& file_name, const plan::SuiteSpec& suite, const Values& variant)
      : suite_(suite), given_(variant) {
    blank_.set_suite(suite.name());
    blank_.set_source(ValidUtf8(fs::path(file_name).filename().string()));
    Values scope = variant;
    scope.merge(ScopeOfExpectationFile(file_name, suite));
    std::erase_if(scope, [](const auto& axis) { return axis.second.empty(); });
    blank_.mutable_variant()->insert(scope.begin(), scope.end());
  }

  // Consumes the row that `text` starts with.
  void Read(std::string_view& text, int line) {
    if (header_.empty()) {
      const size_t end = std::min(text.find('\n'), text.size());
      LookForHeader(text.substr(0, end));
      text.remove_prefix(std::min(end + 1, text.size()));
      return;
    }
    const auto [written, comment] = TakeRow(text, separator_);
    if (!comment.empty()) AddComment(Trimmed(comment));
    if (Names cells = CellsOfRow(written, separator_); !cells.empty()) ReadRow(std::move(cells), line);
  }

  bool HasHeader() const { return !header_.empty(); }
  std::vector<v1::Expectation> Take() { return std::move(expectations_); }

 private:
  static Names KeysOfCells(Names cells) {
    std::ranges::transform(cells, cells.begin(), ColumnKey);
    return cells;
  }

  // As pandas and people write "nothing".
  static bool IsBlank(const std::string& cell) {
    const std::string word = absl::AsciiStrToLower(cell);
    return word.empty() || word == "-" || word == "n/a" || word == "nan";
  }

  // An apostrophe is how a spreadsheet is told that the text is no formula or comment.
  static std::string Unescaped(const std::string& cell) {
    return cell.starts_with('\'') && cell.find_first_of("=+-@#'", 1) == 1 ? cell.substr(1) : cell;
  }

  // A spreadsheet's last row, which has numbers and no status.
  static bool IsSum(const Names& cells) {
    const auto has_word = [](const std::string& cell) { return std::ranges::any_of(cell, absl::ascii_isalpha); };
    return IsTotalLabel(cells.front()) && std::ranges::count_if(cells, has_word) == 1;
  }

  static bool IsRemarkColumn(std::string_view column) {
    if (column.ends_with('s')) column.remove_suffix(1);
    return column == "reason" || column == "comment" || column == "note" || column == "remark" || column == "issue";
  }

  static void SetWord(v1::Expectation& expectation, const std::string& word) {
    const std::string lower = absl::AsciiStrToLower(word);
    const v1::Outcome outcome = results::OutcomeOfAccuracy(word);
    // A slip here would excuse every failure of the model.
    const bool may_mean_pass = results::MayMeanPass(word) || lower.starts_with("pas") || AreAlike(lower, "pass") ||
                               std::ranges::none_of(word, absl::ascii_isalnum);
    if (outcome == v1::OUTCOME_FAIL && may_mean_pass) {
      throw InvalidInput("{} would expect a failure; did you mean 'pass' or 'pass_due_to_skip'?", Quoted(word));
    }
    expectation.set_outcome(outcome);
    expectation.set_status(outcome == v1::OUTCOME_FAIL ? Unescaped(word) : lower);
  }

  // Whatever is above the header, such as a title, is no row.
  void LookForHeader(std::string_view line) {
    if (std::ranges::count(line, '"') % 2 != 0) return;
    for (const char separator : {',', ';', '\t', '|'}) {
      Names keys = KeysOfCells(CellsOfRow(Trimmed(line).starts_with('#') ? "" : line, separator));
      if (keys.size() < 2 || std::ranges::count(keys, "name") == 0) continue;
      CheckHeaderSize(keys);
      header_ = std::move(keys);
      separator_ = separator;
      for (const std::string& key : header_) {
        if (!key.empty() && std::ranges::count(header_, key) > 1) throw InvalidInput("two columns are {}", Quoted(key));
      }
      if (std::ranges::count(header_, "accuracy") + std::ranges::count(header_, "graph_breaks") == 0) FindColumnAxis();
      return;
    }
  }

  void FindColumnAxis() {
    if (IsOnlyAName(suite_)) column_axis_ = kDtypeAxis;
    for (const Axis& axis : suite_.axes()) {
      Values values;
      for (const std::string& value : axis.values()) {
        if (std::ranges::count(header_, ColumnKey(value)) > 0) values[ColumnKey(value)] = value;
      }
      if (values.size() <= column_values_.size()) continue;
      column_axis_ = axis.name();
      column_values_ = std::move(values);
    }
    if (column_axis_.empty()) {
      throw InvalidInput("no column is `accuracy`, or a value of an axis of the suite {}", suite_.name());
    }
    if (given_.contains(column_axis_)) {
      throw InvalidInput("the columns already give the {0}; leave {0} out of --variant", column_axis_);
    }
  }

  void AddComment(std::string_view text) {
    // A spreadsheet pads the line with empty cells.
    text = Trimmed(text.substr(1, text.find_last_not_of(separator_)));
    if (!text.empty()) comments_.emplace_back(text);
  }

  void ReadRow(Names cells, int line) {
    if (cells.front().starts_with('#')) {
      AddComment(absl::StrJoin(cells, std::string(1, separator_)));
      return;
    }
    if (KeysOfCells(cells) == header_ || IsSum(cells)) return;
    if (!std::all_of(cells.begin() + std::min(std::ssize(cells), std::ssize(header_)), cells.end(), IsBlank)) {
      throw InvalidInput("the row has {} cells and the header {}", cells.size(), header_.size());
    }
    CheckAtMost(kMaxCells, "cells", cells_read_ += header_.size());
    cells.resize(header_.size());
    for (size_t i = 0; i < header_.size(); ++i) {
      if (IsRemarkColumn(header_[i]) && !IsBlank(cells[i])) comments_.push_back(std::exchange(cells[i], ""));
      // A terminal's colours, in a word that was pasted from one.
      if (header_[i] != "name") cells[i] = std::string(Trimmed(Printable(cells[i])));
    }
    v1::Expectation row = blank_;
    row.set_model(Unescaped(cells[std::ranges::find(header_, "name") - header_.begin()]));
    row.set_reason(Shortened(absl::StrJoin(std::exchange(comments_, {}), "\n"), kMaxCommentBytes));
    if (row.model().empty()) throw InvalidInput("the row has no name");
    CheckModelName(row.model());

    const auto [earlier, is_new] = rows_.emplace(row.model(), CsvRow{.line = line, .cells = cells});
    if (earlier->second.cells != cells) {
      throw InvalidInput("{} differs from its row on line {}; keep one of them", Quoted(row.model()),
                         earlier->second.line);
    }
    if (is_new) AddCells(std::move(row), cells);
    CheckAtMost(kMaxFileExpectations, "expectations", expectations_.size());
  }

  void AddCells(v1::Expectation row, const Names& cells) {
    for (size_t i = 0; i < header_.size(); ++i) {
      const std::string& column = header_[i];
      if (column.empty() || column == "name" || IsBlank(cells[i])) continue;
      if (!column_axis_.empty()) {
        v1::Expectation& cell = expectations_.emplace_back(row);
        (*cell.mutable_variant())[column_axis_] = column_values_.emplace(column, column).first->second;
        SetWord(cell, cells[i]);
      } else if (column == "accuracy") {
        SetWord(row, cells[i]);
      } else {
        SetCounter(row, column, cells[i]);
      }
    }
    // Limits without a word are limits on a pass.
    if (row.status().empty() && !row.limits().empty()) row.set_outcome(v1::OUTCOME_PASS);
    if (row.outcome() != v1::OUTCOME_UNSPECIFIED) expectations_.push_back(std::move(row));
  }

  static void SetCounter(v1::Expectation& row, const std::string& column, const std::string& cell) {
    const bool is_limit = results::IsLimitedCounter(column);
    double number = 0;
    if (!absl::SimpleAtod(cell, &number) || !std::isfinite(number) || number < 0 ||
        (is_limit && number != std::floor(number))) {
      throw InvalidInput("{} under {} is not a count; write it as in 1234", Quoted(cell), Quoted(column));
    }
    (is_limit ? *row.mutable_limits() : *row.mutable_metrics())[column] = number;
  }

  const plan::SuiteSpec& suite_;
  const Values& given_;
  // What all of the file's expectations have in common.
  v1::Expectation blank_;

  Names header_;
  char separator_ = ',';
  // Empty in PyTorch's layout.
  std::string column_axis_;
  // As the suite spells them, by column.
  Values column_values_;

  // Those since the last row.
  Names comments_;
  std::map<std::string, CsvRow> rows_;
  size_t cells_read_ = 0;
  std::vector<v1::Expectation> expectations_;
};

}  // namespace

bool NamesSuite(const std::string& file_name, const std::string& suite) {
  return Spells(file_name, suite.substr(0, suite.find('_')));
}

Values ScopeOfExpectationFile(const std::string& file_name, const plan::SuiteSpec& suite) {
  auto axes = suite.axes();
  if (IsOnlyAName(suite)) {
    Axis& mode = *axes.Add();
    mode.set_name(kModeAxis);
    for (const char* value : {"inference", "training"}) mode.add_values(value);
  }
  Values scope;
  for (const Axis& axis : axes) {
    if (std::string value = ValueInFileName(file_name, axis); !value.empty()) scope[axis.name()] = std::move(value);
  }
  return scope;
}

std::vector<v1::Expectation> ParseExpectationFile(std::string_view bytes, const std::string& file_name,
                                                  const plan::SuiteSpec& suite, const Values& variant) {
  const std::string text = DecodeUserFile(bytes, file_name);
  BaselineReader reader(file_name, suite, variant);
  int line = 1;
  try {
    CheckTableSize(text);
    for (std::string_view rest = text; !rest.empty();) {
      const std::string_view before = rest;
      reader.Read(rest, line);
      line += static_cast<int>(std::ranges::count(before.substr(0, before.size() - rest.size()), '\n'));
    }
  } catch (const InvalidInput& error) {
    throw InvalidInput("{}:{}: {}", file_name, line, error.what());
  }
  if (!reader.HasHeader()) {
    throw InvalidInput("{}: no line is a header such as `name,float32,bfloat16` or `name,accuracy,graph_breaks`",
                       file_name);
  }
  return reader.Take();
}

}  // namespace harrow
