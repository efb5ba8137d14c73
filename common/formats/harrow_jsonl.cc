#include <algorithm>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/json.h"
#include "common/formats/results.h"
#include "common/model/words.h"

namespace harrow::results {
namespace {

v1::Case ReadJsonlCase(const nlohmann::json& object) {
  if (!object.is_object()) throw InvalidInput(R"(a row is an object, such as {{"outcome": "pass"}})");
  v1::Case row;
  row.set_outcome(ParseWord<v1::Outcome>(Trimmed(TextField(object, "outcome"))));
  if (row.outcome() == v1::OUTCOME_UNSPECIFIED) throw InvalidInput("the row has no `outcome`");
  row.set_name(TextField(object, "case"));
  row.set_status(TextField(object, "status"));
  row.set_message(TextField(object, "message"));
  if (const auto seconds = object.find("seconds"); seconds != object.end() && !seconds->is_null()) {
    if (!seconds->is_number()) throw InvalidInput("`seconds` is not a number; write it without quotes or a unit");
    row.set_seconds(seconds->get<double>());
  }
  const auto metrics = object.find("metrics");
  if (metrics == object.end() || metrics->is_null()) return row;
  if (!metrics->is_object()) throw InvalidInput("`metrics` must be an object of numbers");
  for (const auto& [name, value] : metrics->items()) {
    if (value.is_null()) continue;
    if (!value.is_number()) throw InvalidInput("metric {} is not a number", Quoted(name));
    (*row.mutable_metrics())[name] = value.get<double>();
  }
  return row;
}

}  // namespace

Rows ReadHarrowJsonl(std::string_view text, OnlyModel only) {
  CheckAtMost(kMaxRows, "lines", std::ranges::count(text, '\n'));
  Rows rows;
  size_t metrics = 0;
  int number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    ++number;
    if (Trimmed(line).empty() || Trimmed(line).starts_with('#')) continue;
    try {
      const nlohmann::json object = ParseJson(line);
      Row row;
      row.result = ReadJsonlCase(object);
      CheckAtMost(kMaxCells, "metrics", metrics += row.result.metrics_size());
      // All that a task writes is about its own model.
      if (!only) row.model = Trimmed(TextField(object, "model"));
      rows.push_back(std::move(row));
    } catch (const InvalidInput& error) {
      if (!only) throw InvalidInput("line {}: {}", number, error.what());
      // A process that is killed leaves half a line, and the rows before it still count.
      v1::Case& whole = rows.emplace_back().result;
      whole.set_outcome(v1::OUTCOME_ERROR);
      whole.set_message(fmt::format("cannot read HARROW_RESULTS: line {}: {}", number, error.what()));
      break;
    }
  }
  return rows;
}

}  // namespace harrow::results
