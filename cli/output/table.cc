#include "cli/output/table.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"

namespace harrow::cli {

Table::Table(const Output& output, const Names& header) : output_(output), header_(header), widths_(header.size()) {}

void Table::Add(const Names& cells) {
  Names& row = block_.emplace_back();
  for (size_t i = 0; i < widths_.size(); ++i) {
    widths_[i] = std::max(widths_[i], WidthOf(row.emplace_back(Printable(cells.at(i)))));
  }
  constexpr size_t kBlockRows = 10'000;
  if (block_.size() == kBlockRows) PrintBlock(false);
}

void Table::Finish() {
  if (!block_.empty()) PrintBlock(!has_printed_);
}

void Table::FinishAsParagraph() {
  if (!block_.empty()) output_.PrintLine("");
  Finish();
}

void Table::PrintBlock(bool is_whole_table) {
  std::vector<size_t> columns;
  for (size_t i = 0; i < header_.size(); ++i) {
    if (widths_[i] > 0 || !is_whole_table) columns.push_back(i);
    widths_[i] = std::max(widths_[i], WidthOf(header_[i]));
  }
  const auto print = [&](const Names& row, bool is_header) {
    std::string line;
    size_t used = 0;
    for (const size_t i : columns) {
      // Only the last column gives way to a narrow terminal.
      constexpr size_t kMinLastWidth = 30;
      const size_t room = std::max(kMinLastWidth, output_.Columns() - std::min(used, output_.Columns()));
      const std::string cell = i == header_.size() - 1 ? CutToWidth(row[i], room) : row[i];
      const bool is_judgement =
          header_[i] == "OUTCOME" || header_[i] == "VERDICT" || header_[i] == "STATE" || header_[i] == "CHANGE";
      const Colour colour = is_judgement ? ColourOf(cell) : Colour::kNone;
      line +=
          output_.Painted(cell, is_header ? Colour::kBold : colour) + std::string(widths_[i] + 2 - WidthOf(cell), ' ');
      used += widths_[i] + 2;
    }
    output_.PrintLine(line.substr(0, line.find_last_not_of(' ') + 1));
  };
  if (!std::exchange(has_printed_, true)) print(header_, true);
  for (const Names& row : block_) print(row, false);
  block_.clear();
}

}  // namespace harrow::cli
