// The status file of AMD's e2eshark: for each model, PASS or the name of the stage that failed.

#include <absl/strings/match.h>
#include <absl/strings/numbers.h>

#include <cmath>
#include <set>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/json.h"
#include "common/formats/results.h"

namespace harrow::results {
namespace {

v1::Case ReadE2esharkEntry(const std::string& model, const nlohmann::json& entry) {
  // Old versions give the status alone.
  const std::string status = entry.is_string() ? entry.get<std::string>() : TextField(entry, "exit_status");
  if (status.empty()) throw InvalidInput("the entry of {} has no `exit_status`", Quoted(model));
  v1::Case row = E2esharkCase(status, TextField(entry, "time_ms"), TextField(entry, "error"));
  const auto timings = entry.find("stage_timings");
  if (timings == entry.end() || !timings->is_object()) return row;
  for (const auto& [stage, timing] : timings->items()) {
    if (double seconds = 0; timing.is_primitive() && absl::SimpleAtod(TextField(*timings, stage.c_str()), &seconds)) {
      (*row.mutable_metrics())[stage + "_seconds"] = seconds;
    }
  }
  return row;
}

// A parsed object keeps only the last entry of a name, so this takes a pass of its own, over the names alone.
void RefuseRepeatedEntries(std::string_view text) {
  std::set<std::string> models;
  const auto check = [&](int depth, nlohmann::json::parse_event_t event, const nlohmann::json& key) {
    if (depth == 1 && event == nlohmann::json::parse_event_t::key && !models.insert(key.get<std::string>()).second) {
      throw InvalidInput("{} has two entries; remove one", Quoted(key.get<std::string>()));
    }
    return depth == 0;
  };
  std::ignore = nlohmann::json::parse(AsStrictJson(text), check, /*allow_exceptions=*/false);
}

}  // namespace

v1::Case E2esharkCase(std::string_view status, std::string_view time, std::string_view error) {
  v1::Case row;
  row.set_status(std::string(status));
  row.set_outcome(absl::EqualsIgnoreCase(std::string(Trimmed(status)), "PASS") ? v1::OUTCOME_PASS : v1::OUTCOME_FAIL);
  row.set_message(std::string(error));
  if (double milliseconds = 0; absl::SimpleAtod(std::string(time), &milliseconds) && std::isfinite(milliseconds)) {
    (*row.mutable_metrics())["time_ms"] = milliseconds;
  } else if (time == "ERROR" && error.empty()) {
    row.set_message("the benchmark failed, so there is no time");
  }
  return row;
}

Rows ReadE2esharkJson(std::string_view text, OnlyModel only) {
  const nlohmann::json file = ParseJson(text);
  if (!file.is_object()) throw InvalidInput("the file must be one object, with an entry for each model");
  if (file.contains("regressions") && file.contains("progressions")) {
    throw InvalidInput("it compares two runs, and lists only what changed; use each run's status file");
  }
  CheckAtMost(kMaxRows, "models", file.size());
  if (!only) RefuseRepeatedEntries(text);
  Rows rows;
  for (const auto& [model, entry] : file.items()) {
    if (only && model != *only) continue;
    Row& row = rows.emplace_back();
    row.model = Trimmed(model);
    row.result = ReadE2esharkEntry(model, entry);
  }
  return rows;
}

}  // namespace harrow::results
