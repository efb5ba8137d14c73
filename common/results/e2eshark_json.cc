// The status file of AMD's e2eshark: for each model, PASS or the name of the stage that failed.

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include "common/error.h"
#include "common/results/formats.h"
#include "common/results/json.h"
#include "common/text.h"

namespace harrow::results {
namespace {

void ReadE2esharkDetails(const nlohmann::json& entry, v1::Case& row) {
  row.set_status(TextField(entry, "exit_status"));
  row.set_message(TextField(entry, "error"));
  const std::string time = TextField(entry, "time_ms");
  if (double milliseconds = 0; absl::SimpleAtod(time, &milliseconds)) {
    (*row.mutable_metrics())["time_ms"] = milliseconds;
  } else if (time == "ERROR" && row.message().empty()) {
    row.set_message("the benchmark failed, so there is no time");
  }
  const auto timings = entry.find("stage_timings");
  if (timings == entry.end() || !timings->is_object()) return;
  for (const auto& [stage, seconds] : timings->items()) {
    if (seconds.is_number()) (*row.mutable_metrics())[stage + "_seconds"] = seconds.get<double>();
  }
}

}  // namespace

Cases ReadE2esharkJson(std::string_view text, const std::string& model) {
  const nlohmann::json file = ParseJson(text);
  if (!file.is_object()) throw InvalidInput("the file must be one object, with an entry for each model");
  const auto entry = file.find(model);
  if (entry == file.end()) return {};
  v1::Case row;
  if (entry->is_object()) {
    ReadE2esharkDetails(*entry, row);
  } else if (entry->is_string()) {
    // Old versions give the status alone.
    row.set_status(entry->get<std::string>());
  }
  if (row.status().empty()) throw InvalidInput("the entry of {} has no `exit_status`", Quoted(model));
  row.set_outcome(absl::EqualsIgnoreCase(std::string(Trimmed(row.status())), "PASS") ? v1::OUTCOME_PASS
                                                                                     : v1::OUTCOME_FAIL);
  return {row};
}

}  // namespace harrow::results
