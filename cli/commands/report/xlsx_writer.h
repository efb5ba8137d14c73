#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "common/base/files.h"
#include "common/base/names.h"

// Tables as an Excel file. It has no way to write a formula, and keeps within Excel's limits by itself.
namespace harrow::cli::report {

enum class Digits : std::uint8_t { kWhole, kOneDecimal, kThreeDecimals, kScientific, kPercent, kSignedPercent };
enum class Tint : std::uint8_t { kNone, kGood, kBad, kDoubtful };

struct Cell {
  // Empty text is a blank cell.
  std::variant<std::string, double> value;
  Digits digits = Digits::kWhole;
  Tint tint = Tint::kNone;
  // A click leads to this sheet, counted from 0, and the cell shows its name.
  std::optional<size_t> link;
};

using Row = std::vector<Cell>;

struct Sheet {
  // Any text. The tab gets a legal and unique name that is close to it.
  std::string name;
  // Lines above the table: a title, and then notes.
  Names captions;
  Names header;
  std::vector<Row> rows;
  // How many columns stay in view.
  uint16_t key_columns = 0;
};

void SaveWorkbook(const std::vector<Sheet>& sheets, const fs::path& path);

}  // namespace harrow::cli::report
