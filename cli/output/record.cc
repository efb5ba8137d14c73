#include "cli/output/record.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "common/base/text.h"

namespace harrow::cli {
namespace {

std::string Flattened(const nlohmann::ordered_json& value) {
  if (value.is_null()) return "";
  if (value.is_string()) return value.get<std::string>();
  const auto is_nested = [](const nlohmann::ordered_json& item) { return item.is_structured(); };
  if (!value.is_structured() || std::ranges::any_of(value, is_nested)) return value.dump();
  Names parts;
  for (const auto& item : value.items()) {
    parts.push_back((value.is_object() ? item.key() + '=' : "") + Flattened(item.value()));
  }
  return absl::StrJoin(parts, ",");
}

bool LooksLikeFormula(const std::string& text) {
  return text.find_first_of("\t\r") == 0 || Trimmed(text).find_first_of("=+-@") == 0;
}

}  // namespace

Record::Record(nlohmann::ordered_json json) : json_(std::make_shared<nlohmann::ordered_json>(std::move(json))) {}

std::string Record::Json(bool is_indented) const { return json_->dump(is_indented ? 2 : -1); }

Names Record::Fields() const {
  Names fields;
  for (const auto& field : json_->items()) fields.push_back(field.key());
  return fields;
}

Names Record::CsvCells() const {
  Names cells;
  for (const auto& value : *json_) {
    const std::string text = Flattened(value);
    cells.push_back(!value.is_number() && LooksLikeFormula(text) ? '\'' + text : text);
  }
  return cells;
}

}  // namespace harrow::cli
