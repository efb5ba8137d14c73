#include "cli/output/job_records.h"

#include "cli/output/bisection.h"
#include "cli/output/descriptions.h"
#include "cli/output/json.h"
#include "common/model/measurement.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

Json ChoicesJson(const google::protobuf::Map<std::string, v1::ValueList>& choices) {
  Json json = Json::object();
  for (const auto& [name, list] : Sorted(choices)) json[name] = TextsJson(list.values());
  return json;
}

void AddTally(Json& json, uint32_t tasks, const v1::Tally& tally) {
  json["tasks"] = tasks;
  json["finished"] = tally.finished();
  json["outcomes"] = Sorted(tally.outcomes());
  json["verdicts"] = Sorted(tally.verdicts());
}

Json EstimateJson(const v1::Estimate& estimate, const char* count) {
  return {{"change", estimate.change()}, {"low", estimate.low()}, {"high", estimate.high()}, {count, estimate.count()}};
}

Json GeomeanVerdictJson(const v1::GeomeanVerdict& geomean) {
  Json json = {{"suite", geomean.suite()},
               {"variant", Sorted(geomean.variant())},
               {"metric", geomean.metric()},
               {"finding", Word(geomean.finding())},
               {"is_paired", geomean.is_paired()}};
  json.update(EstimateJson(geomean.estimate(), "models"));
  return json;
}

Json LevelJson(const v1::Measurement& measurement) {
  const v1::Level& level = measurement.level();
  return {{"value", LevelOf(measurement)},
          {"band", level.band()},
          {"limit", level.limit()},
          {"job", level.job_id()},
          {"origin", Word(level.origin())}};
}

Json MeasurementJson(const v1::Measurement& measurement) {
  return {{"metric", measurement.metric()},
          {"value", measurement.has_value() ? Json(measurement.value()) : Json()},
          {"finding", measurement.finding() == v1::FINDING_UNSPECIFIED ? Json() : Json(Word(measurement.finding()))},
          {"level", measurement.has_level() ? LevelJson(measurement) : Json()},
          {"paired", measurement.has_pairs() ? EstimateJson(measurement.pairs(), "pairs") : Json()},
          {"since_job", measurement.since_job_id() == 0 ? Json() : Json(measurement.since_job_id())},
          {"accepted_by", measurement.accepted_by().empty() ? Json() : Json(measurement.accepted_by())}};
}

Json RunJson(const v1::Run& run) {
  Json json = {{"id", run.id()},     {"state", Word(run.state())}, {"reason", run.reason()},
               {"arch", run.arch()}, {"gate", Word(run.gate())},   {"needs", TextsJson(run.needs())}};
  AddTally(json, run.tasks(), run.tally());
  json["suites"] = ArrayOf(run.suites(), [](const v1::Run::Suite& suite) -> Json {
    return {{"name", suite.name()},
            {"version", suite.version()},
            {"params", Sorted(suite.params())},
            {"variants", suite.variant_count()},
            {"models", suite.model_count()},
            {"tasks", suite.tasks()},
            {"matrix", ChoicesJson(suite.matrix())},
            {"is_provisional", suite.is_provisional()},
            {"last_list_job", suite.last_list_job_id() == 0 ? Json() : Json(suite.last_list_job_id())}};
  });
  json["baseline"] = run.baseline_job_id() == 0 ? Json() : Json(run.baseline_job_id());
  json["held_to"] = run.held_to_job_id() == 0 ? Json() : Json(run.held_to_job_id());
  json["lost"] = run.lost();
  json["against"] = run.against().empty() ? Json() : Json(run.against());
  json["suspects"] = run.suspects();
  json["geomeans"] = ArrayOf(run.geomeans(), GeomeanVerdictJson);
  json["runner"] = ChoicesJson(run.runner());
  json["image"] = run.image();
  json["outputs"] = Sorted(run.outputs());
  return json;
}

Json JobJson(const v1::Job& job) {
  Json json = {{"id", job.id() == 0 ? Json() : Json(job.id())},
               {"name", job.name()},
               {"state", Word(job.state())},
               {"reason", job.reason()}};
  AddTally(json, job.tasks(), job.tally());
  json.update({{"params", Sorted(job.params())},
               {"priority", job.priority()},
               {"concurrency_group", job.concurrency_group()},
               {"rerun_of", job.rerun_of() == 0 ? Json() : Json(job.rerun_of())},
               {"is_partial", job.is_partial()},
               {"is_trial", job.is_trial()},
               {"is_imported", job.is_imported()},
               {"submitted_by", job.submitted_by()},
               {"submitted_at", TimeJson(job.submitted_at())},
               {"started_at", TimeJson(job.started_at())},
               {"finished_at", TimeJson(job.finished_at())},
               {"lost", job.lost()},
               {"suspects", job.suspects()}});
  return json;
}

Json ForecastJson(const v1::Forecast& forecast) {
  return {{"finish_at", TimeJson(forecast.finish_at())},
          {"card_seconds", forecast.card_seconds()},
          {"unestimated_tasks", forecast.unestimated_tasks()}};
}

Json UsageJson(const v1::Usage& usage) {
  return {{"devices", usage.devices()},
          {"card_seconds", usage.card_seconds()},
          {"busy", usage.busy()},
          {"limit_seconds", usage.limit_seconds()}};
}

}  // namespace

Json AttemptJson(const v1::Attempt& attempt) {
  return {{"id", attempt.id()},
          {"kind", Word(attempt.kind())},
          {"run", attempt.run()},
          {"suite", attempt.suite()},
          {"variant", Sorted(attempt.variant())},
          {"model", attempt.model()},
          {"attempt", attempt.number()},
          {"reason", attempt.reason()},
          {"agent", attempt.agent()},
          {"device", attempt.device().id()},
          {"arch", attempt.device().arch()},
          {"outcome", attempt.has_finished_at() ? Json(Word(attempt.outcome())) : Json()},
          {"message", attempt.message()},
          {"is_voided", attempt.is_voided()},
          {"seconds", attempt.seconds()},
          {"started_at", TimeJson(attempt.started_at())},
          {"finished_at", TimeJson(attempt.finished_at())},
          {"is_old_side", attempt.is_old_side()},
          {"devices", DevicesOf(attempt)},
          {"share_mib", attempt.has_share() ? Json(attempt.share().card_mib()) : Json()},
          {"was_shared", attempt.was_shared()},
          {"peak_mib", attempt.has_peak_card_mib() ? Json(attempt.peak_card_mib()) : Json()},
          {"expected_seconds", attempt.has_expected_seconds() ? Json(attempt.expected_seconds()) : Json()},
          {"is_overdue", attempt.is_overdue()}};
}

Json ResultJson(const v1::Result& result) {
  return {{"run", result.run()},
          {"suite", result.suite()},
          {"variant", Sorted(result.variant())},
          {"model", result.model()},
          {"case", result.case_()},
          {"outcome", Word(result.outcome())},
          {"status", result.status()},
          {"verdict", Word(result.verdict())},
          {"message", result.message()},
          {"attempts", result.attempts()},
          {"agent", result.agent()},
          {"device", result.device()},
          {"arch", result.arch()},
          {"seconds", result.seconds()},
          {"metrics", Sorted(result.metrics())},
          {"note", result.note()},
          {"signature", result.signature()},
          {"list", result.list()},
          {"card_model", result.card_model()},
          {"measurements", ArrayOf(result.measurements(), MeasurementJson)},
          {"devices", DevicesOf(result)}};
}

Record RecordOf(const v1::Job& job) { return Record(JobJson(job)); }

Record DetailedRecordOf(const v1::Job& job) {
  Json json = JobJson(job);
  json["forecast"] = job.has_forecast() ? ForecastJson(job.forecast()) : Json();
  json["usage"] = job.has_usage() ? UsageJson(job.usage()) : Json();
  json["commits"] = ArrayOf(job.commits(), [](const v1::TestedCommit& tested) -> Json {
    return {{"run", tested.run()}, {"repository", tested.repository()}, {"commit", tested.commit()}};
  });
  json["bisection"] = job.has_bisection() ? BisectionJson(job.bisection()) : Json();
  json["runs"] = ArrayOf(job.runs(), RunJson);
  json["running"] = ArrayOf(job.running(), AttemptJson);
  json["hosts"] = ArrayOf(job.hosts(), [](const v1::Host& host) -> Json {
    return {{"agent", host.agent()},
            {"driver_versions", TextsJson(host.driver_versions())},
            {"package_versions", Sorted(host.package_versions())}};
  });
  return Record(json);
}

Record RecordOf(const v1::Result& result) { return Record(ResultJson(result)); }

Record RecordOf(const v1::Attempt& attempt) { return Record(AttemptJson(attempt)); }

Record RecordOf(const v1::Attempt& attempt, const v1::Artifact& artifact) {
  return Record({{"run", attempt.run()},
                 {"suite", attempt.suite()},
                 {"variant", Sorted(attempt.variant())},
                 {"model", attempt.model()},
                 {"attempt", attempt.number()},
                 {"agent", attempt.agent()},
                 {"path", artifact.path()},
                 {"size", artifact.size()},
                 {"sha256", artifact.digest()},
                 {"withheld", artifact.withheld()}});
}

}  // namespace harrow::cli
