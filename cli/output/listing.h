#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "cli/arguments/command.h"
#include "cli/output/record.h"
#include "cli/output/table.h"

namespace harrow::cli {

enum class Format : std::uint8_t { kTable, kJson, kCsv };

Format FormatOf(const Arguments& arguments);

// One record alone, as a JSON object or a CSV with one row.
void PrintRecord(const Record& record, Format format);

// Prints rows on standard output as they come, in the chosen format.
class Listing {
 public:
  // `blank` gives a CSV its header even if no row follows.
  Listing(Format format, const Record& blank, const Names& table_header);

  void Add(const Record& record, const Names& table_cells);
  // A table with no rows says `when_empty` on standard error.
  void Finish(std::string_view when_empty);

 private:
  Format format_;
  Names fields_;
  Table table_;
  size_t rows_ = 0;
};

}  // namespace harrow::cli
