#pragma once

#include <string>
#include <vector>

#include "cli/output/terminal.h"
#include "common/base/names.h"

namespace harrow::cli {

// Aligned columns for people. It prints in blocks, so a table of any length takes little memory.
class Table {
 public:
  // Cells under OUTCOME, VERDICT, STATE and CHANGE are coloured. A column with nothing in it is left out.
  Table(const Output& output, const Names& header);

  void Add(const Names& cells);
  void Finish();
  // After a blank line, if there are any rows.
  void FinishAsParagraph();

 private:
  void PrintBlock(bool is_whole_table);

  const Output& output_;
  Names header_;
  std::vector<size_t> widths_;
  std::vector<Names> block_;
  bool has_printed_ = false;
};

}  // namespace harrow::cli
