#include "cli/commands/report/xlsx_writer.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <re2/re2.h>
#include <xlsxwriter.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <memory>
#include <set>
#include <span>

#include "cli/commands/report/markup.h"
#include "cli/commands/report/report.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli::report {
namespace {

constexpr size_t kMaxTabName = 31;
constexpr size_t kMaxCellBytes = 32000;
// Excel has 1,048,576 rows. A longer table goes on in another tab.
constexpr size_t kMaxTabRows = 1'000'000;
constexpr size_t kMaxColumnWidth = 60;
constexpr lxw_color_t kHeaderColour = 0x1F3864;

// First as the field does. Then it takes letters from the longest words, and so keeps digits while it can.
std::string Abbreviated(std::string name, size_t length) {
  if (name.size() <= length) return name;
  absl::StrReplaceAll({{"bfloat", "bf"},
                       {"float", "fp"},
                       {"inference", "inf"},
                       {"training", "train"},
                       {"no-freezing", "nofrz"},
                       {"freezing", "frz"},
                       {"accuracy", "acc"},
                       {"performance", "perf"}},
                      &name);
  while (name.size() > length) {
    size_t longest = 0;
    size_t end = name.size() - 1;
    for (size_t i = 0, run = 0; i < name.size(); ++i) {
      run = absl::ascii_isalpha(name[i]) ? run + 1 : 0;
      if (run < std::max<size_t>(longest, 3)) continue;
      longest = run;
      end = i;
    }
    name.erase(end, 1);
  }
  return name;
}

class TabNames {
 public:
  std::string Take(std::string wanted) {
    RE2::GlobalReplace(&wanted, "[^A-Za-z0-9 ._+-]+|_(x[0-9A-Fa-f]{4})_", "-\\1");
    for (int number = 1; true; ++number) {
      const std::string suffix = number == 1 && !wanted.empty() ? "" : fmt::format(" ({})", number);
      std::string name = Abbreviated(wanted.substr(0, 200), kMaxTabName - suffix.size()) + suffix;
      if (taken_.insert(absl::AsciiStrToLower(name)).second) return name;
    }
  }

 private:
  // Excel keeps this one for itself, and ignores case.
  std::set<std::string> taken_ = {"history"};
};

std::string CellText(std::string_view text) {
  // Readers take _x0041_ for the letter A.
  static const RE2 escape("_(x[0-9A-Fa-f]{4})");
  std::string safe = XmlSafe(Printable(text));
  RE2::GlobalReplace(&safe, escape, "_x005F_\\1");
  return Shortened(safe, kMaxCellBytes);
}

// Leaves room on the right for the filter's button. LibreOffice draws an indent there unevenly.
std::string Padded(std::string_view number_format) {
  return absl::StrReplaceAll(std::string(number_format), {{";", "_W_W;"}}) + "_W_W";
}

size_t ShownWidth(const Cell& cell) {
  if (const auto* text = std::get_if<std::string>(&cell.value)) return cell.link ? kMaxTabName : WidthOf(*text);
  const size_t digits = fmt::format("{:.0f}", std::get<double>(cell.value)).size();
  if (cell.digits == Digits::kScientific) return 13;
  return digits + digits / 3 + (cell.digits == Digits::kWhole ? 3 : 8);
}

class Writer {
 public:
  Writer(const std::vector<Sheet>& sheets, const fs::path& path)
      : book_(workbook_new(path.c_str()), lxw_workbook_free) {
    for (const Sheet& sheet : sheets) first_tabs_.push_back(tab_names_.Take(sheet.name));
    format_set_bold(title_);
    format_set_font_size(title_, 14);
    format_set_font_color(note_, 0x595959);
    for (lxw_format* format : {text_header_, number_header_}) {
      format_set_bold(format);
      format_set_font_color(format, LXW_COLOR_WHITE);
      format_set_bg_color(format, kHeaderColour);
    }
    format_set_align(number_header_, LXW_ALIGN_RIGHT);
    format_set_num_format(number_header_, Padded("@").c_str());
  }

  void Add(const Sheet& sheet, size_t position) {
    std::span<const Row> rest = sheet.rows;
    for (std::string name = first_tabs_[position]; true; name = tab_names_.Take(sheet.name)) {
      const std::span<const Row> rows = rest.first(std::min(rest.size(), kMaxTabRows));
      AddTab(name, sheet, rows);
      rest = rest.subspan(rows.size());
      if (rest.empty()) return;
    }
  }

  lxw_error Close() { return workbook_close(book_.release()); }

 private:
  static void Check(lxw_error error) {
    if (error != LXW_NO_ERROR) throw DataLoss("cannot fill the workbook: {}", lxw_strerror(error));
  }

  lxw_format* NewFormat() { return workbook_add_format(book_.get()); }

  lxw_format* FormatOf(const Cell& cell) {
    static constexpr std::array kNumberFormats = {"#,##0",     "#,##0.0", "#,##0.000",
                                                  "0.000E+00", "0.0%",    "+0.0%;-0.0%;0.0%"};
    // Ink and fill, for each tint but the first.
    static constexpr std::array<std::pair<lxw_color_t, lxw_color_t>, 3> kTints = {
        {{0x1E5C2B, 0xDDF2E0}, {0x9C0006, 0xFBDADD}, {0x6B4E00, 0xFFF1C2}}};
    const bool is_text = std::holds_alternative<std::string>(cell.value);
    lxw_format*& format = formats_[{is_text, cell.digits, cell.tint}];
    if (format != nullptr) return format;
    format = NewFormat();
    // "@" keeps text from turning into a formula when somebody edits the cell.
    const std::string digits = is_text ? "@" : Padded(kNumberFormats.at(static_cast<size_t>(cell.digits)));
    format_set_num_format(format, digits.c_str());
    if (cell.tint != Tint::kNone) {
      const auto [ink, fill] = kTints.at(static_cast<size_t>(cell.tint) - 1);
      format_set_font_color(format, ink);
      format_set_bg_color(format, fill);
    }
    return format;
  }

  void Put(lxw_worksheet* tab, lxw_row_t row, lxw_col_t column, const Cell& cell) {
    if (cell.link) {
      const std::string& name = first_tabs_.at(*cell.link);
      const std::string target = fmt::format("internal:'{}'!A1", name);
      Check(worksheet_write_url_opt(tab, row, column, target.c_str(), nullptr, name.c_str(), nullptr));
    } else if (const auto* number = std::get_if<double>(&cell.value)) {
      if (std::isfinite(*number)) Check(worksheet_write_number(tab, row, column, *number, FormatOf(cell)));
    } else if (const auto& text = std::get<std::string>(cell.value); !text.empty()) {
      Check(worksheet_write_string(tab, row, column, CellText(text).c_str(), FormatOf(cell)));
    }
  }

  void AddColumn(lxw_worksheet* tab, lxw_row_t top, lxw_col_t column, const std::string& title,
                 std::span<const Row> rows) {
    size_t width = WidthOf(title) + 3;
    bool has_numbers = false;
    for (lxw_row_t i = 0; i < rows.size(); ++i) {
      const Cell& cell = rows[i].at(column);
      Put(tab, top + 1 + i, column, cell);
      width = std::max(width, ShownWidth(cell));
      has_numbers |= std::holds_alternative<double>(cell.value);
    }
    Check(
        worksheet_write_string(tab, top, column, CellText(title).c_str(), has_numbers ? number_header_ : text_header_));
    Check(
        worksheet_set_column(tab, column, column, static_cast<double>(std::min(width, kMaxColumnWidth) + 2), nullptr));
  }

  void AddTab(const std::string& name, const Sheet& sheet, std::span<const Row> rows) {
    lxw_worksheet* const tab = workbook_add_worksheet(book_.get(), name.c_str());
    if (tab == nullptr) throw DataLoss("cannot add the sheet {} to the workbook", Quoted(name));
    lxw_row_t top = 0;
    for (const std::string& caption : sheet.captions) {
      Check(worksheet_write_string(tab, top, 0, CellText(caption).c_str(), top == 0 ? title_ : note_));
      ++top;
    }
    Check(worksheet_set_row(tab, 0, 22, nullptr));
    const auto columns = static_cast<lxw_col_t>(sheet.header.size());
    for (lxw_col_t column = 0; column < columns; ++column) AddColumn(tab, top, column, sheet.header[column], rows);
    Check(worksheet_autofilter(tab, top, 0, top + rows.size(), columns - 1));
    worksheet_freeze_panes(tab, top + 1, sheet.key_columns);
    // Or the longest message would set the scale of the page.
    Check(worksheet_print_area(tab, 0, 0, top + rows.size(), columns - 1));
    worksheet_set_landscape(tab);
    worksheet_fit_to_pages(tab, 1, 0);
    Check(worksheet_repeat_rows(tab, top, top));
  }

  std::unique_ptr<lxw_workbook, void (*)(lxw_workbook*)> book_;
  lxw_format* title_ = NewFormat();
  lxw_format* note_ = NewFormat();
  lxw_format* text_header_ = NewFormat();
  lxw_format* number_header_ = NewFormat();
  std::map<std::tuple<bool, Digits, Tint>, lxw_format*> formats_;
  TabNames tab_names_;
  Names first_tabs_;
};

}  // namespace

void SaveWorkbook(const std::vector<Sheet>& sheets, const fs::path& path) {
  Writer writer(sheets, path);
  for (size_t i = 0; i < sheets.size(); ++i) writer.Add(sheets[i], i);
  // For its folders, and for a better message than the library's if it cannot be made.
  CreateFile(path);
  if (const lxw_error error = writer.Close(); error != LXW_NO_ERROR) {
    throw DataLoss("cannot write {}: {} Is the disk full?", path.string(), lxw_strerror(error));
  }
}

}  // namespace harrow::cli::report
