#include "cli/output/listing.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>

#include "common/base/error.h"

namespace harrow::cli {
namespace {

void PrintCsvRow(Names cells) {
  for (std::string& cell : cells) {
    // Also for `;` and tabs, at which some spreadsheets split.
    if (cell.find_first_of(",;\t\"\r\n") != std::string::npos) {
      cell = '"' + absl::StrReplaceAll(cell, {{"\"", "\"\""}}) + '"';
    }
  }
  Out().PrintLine(absl::StrJoin(cells, ","));
}

}  // namespace

Format FormatOf(const Arguments& arguments) {
  const std::string name = arguments.Text("--format", "table");
  if (name == "table") return Format::kTable;
  if (name == "json") return Format::kJson;
  if (name == "csv") return Format::kCsv;
  throw InvalidInput("{}", UnknownName("format", name, {"table", "json", "csv"}));
}

void PrintRecord(const Record& record, Format format) {
  if (format == Format::kCsv) {
    PrintCsvRow(record.Fields());
    PrintCsvRow(record.CsvCells());
  } else {
    Out().PrintLine(record.Json(true));
  }
}

Listing::Listing(Format format, const Record& blank, const Names& table_header)
    : format_(format), fields_(blank.Fields()), table_(Out(), table_header) {}

void Listing::Add(const Record& record, const Names& table_cells) {
  const bool is_first = rows_++ == 0;
  switch (format_) {
    case Format::kTable: table_.Add(table_cells); break;
    case Format::kJson: Out().Print((is_first ? "[\n  " : ",\n  ") + record.Json(false)); break;
    case Format::kCsv:
      if (is_first) PrintCsvRow(fields_);
      PrintCsvRow(record.CsvCells());
      break;
  }
}

void Listing::Finish(std::string_view when_empty) {
  table_.Finish();
  if (format_ == Format::kJson) Out().PrintLine(rows_ == 0 ? "[]" : "\n]");
  if (format_ == Format::kCsv && rows_ == 0) PrintCsvRow(fields_);
  if (format_ == Format::kTable && rows_ == 0) Note(when_empty);
}

}  // namespace harrow::cli
