#include "cli/output/history_records.h"

#include <fmt/core.h>

#include "cli/output/bisection.h"
#include "cli/output/descriptions.h"
#include "cli/output/job_records.h"
#include "cli/output/json.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

Json SideJson(const v1::Change& change, const v1::Result& side) {
  if (side.model().empty()) return {};
  return change.metric().empty() ? Json(StatusWord(side.outcome(), side.status()))
                                 : Json(side.metrics().at(change.metric()));
}

std::string SideWord(const v1::Change& change, const v1::Result& side) {
  const Json json = SideJson(change, side);
  if (json.is_null()) return "";
  return json.is_string() ? json.get<std::string>() : fmt::format("{:.4g}", json.get<double>());
}

Json ChangeJson(const v1::Change& change) {
  const v1::Result& result = EitherResult(change);
  return {{"run", result.run()},
          {"suite", result.suite()},
          {"variant", Sorted(result.variant())},
          {"model", result.model()},
          {"case", result.case_()},
          {"old", SideJson(change, change.old_result())},
          {"new", SideJson(change, change.new_result())},
          {"metric", change.metric().empty() ? Json() : Json(change.metric())},
          {"verdict", change.has_new_result() ? Json(Word(result.verdict())) : Json()},
          {"message", change.new_result().message()}};
}

Json GeomeanJson(const v1::Geomean& geomean) {
  return {{"run", geomean.run()},
          {"suite", geomean.suite()},
          {"variant", Sorted(geomean.variant())},
          {"metric", geomean.metric()},
          {"better", geomean.lower_is_better() ? "lower" : "higher"},
          {"old", geomean.old_value()},
          {"new", geomean.new_value()},
          {"models", TextsJson(geomean.models())},
          {"left_out", TextsJson(geomean.left_out())}};
}

Json DifferenceJson(const v1::Difference& difference) {
  return {{"name", difference.name()}, {"old", difference.old_value()}, {"new", difference.new_value()}};
}

}  // namespace

std::string OldWord(const v1::Change& change) { return SideWord(change, change.old_result()); }
std::string NewWord(const v1::Change& change) { return SideWord(change, change.new_result()); }

Record RecordOf(const v1::CompareJobsResponse& comparison) {
  const std::map<v1::ChangeKind, const char*> arrays = {{v1::CHANGE_KIND_REGRESSION, "regressions"},
                                                        {v1::CHANGE_KIND_PROGRESSION, "progressions"},
                                                        {v1::CHANGE_KIND_ADDED, "added"},
                                                        {v1::CHANGE_KIND_REMOVED, "removed"},
                                                        {v1::CHANGE_KIND_SLOWER, "slower"},
                                                        {v1::CHANGE_KIND_FASTER, "faster"},
                                                        {v1::CHANGE_KIND_MISSING, "missing"},
                                                        {v1::CHANGE_KIND_CHANGED, "changed"}};
  Json json = {
      {"old_job", comparison.old_job_id()}, {"new_job", comparison.new_job_id()}, {"compared", comparison.compared()}};
  for (const auto& [kind, name] : arrays) json[name] = Json::array();
  for (const v1::Change& change : comparison.changes()) json[arrays.at(change.kind())].push_back(ChangeJson(change));
  json["geomeans"] = ArrayOf(comparison.geomeans(), GeomeanJson);
  json["params"] = ArrayOf(comparison.params(), DifferenceJson);
  json["versions"] = ArrayOf(comparison.versions(), DifferenceJson);
  return Record(json);
}

Record RecordOf(const v1::Change& change) {
  Json json = {{"change", Word(change.kind())}};
  json.update(ChangeJson(change));
  return Record(json);
}

Record RecordOf(const v1::Cause& cause) {
  return Record({{"verdict", Word(cause.verdict())},
                 {"results", cause.results()},
                 {"signature", cause.signature()},
                 {"follows", cause.follows().empty() ? Json() : Json(cause.follows())},
                 {"place", cause.follows().empty() ? Json() : Json(cause.place())},
                 {"examples", ArrayOf(cause.examples(), ResultJson)},
                 {"tasks", cause.tasks()},
                 {"since_job", cause.since_job_id() == 0 ? Json() : Json(cause.since_job_id())},
                 {"searches", ArrayOf(cause.searches(), SearchJson)}});
}

Record RecordOf(const v1::Series& series, const v1::Series::Entry& entry) {
  const auto is = [&](const v1::Series::Entry& other) {
    return other.job_id() != 0 && other.result().attempt_id() == entry.result().attempt_id();
  };
  Json json = {{"job", entry.job_id()}, {"job_name", entry.job_name()}, {"date", TimeJson(entry.date())}};
  json.update(ResultJson(entry.result()));
  json.update({{"params", Sorted(entry.params())},
               {"is_first_bad", is(series.first_bad())},
               {"is_last_good", is(series.last_good())}});
  return Record(json);
}

Record RecordOf(const v1::FlakyCase& flaky) {
  return Record({{"suite", flaky.suite()},
                 {"variant", Sorted(flaky.variant())},
                 {"model", flaky.model()},
                 {"case", flaky.case_()},
                 {"jobs", flaky.jobs()},
                 {"flaky", flaky.flaky()},
                 {"lone_failures", flaky.lone_failures()},
                 {"last_job", flaky.last_job_id()},
                 {"last_failure", flaky.last_failure()}});
}

}  // namespace harrow::cli
