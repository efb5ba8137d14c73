#include "cli/records.h"

#include "cli/json.h"
#include "common/base/times.h"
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
          {"finished_at", TimeJson(attempt.finished_at())}};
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
            {"matrix", ChoicesJson(suite.matrix())}};
  });
  json["baseline"] = run.baseline_job_id() == 0 ? Json() : Json(run.baseline_job_id());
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
               {"finished_at", TimeJson(job.finished_at())}});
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

Json DeviceStatusJson(const v1::Agent::DeviceStatus& status) {
  const v1::Device& device = status.device();
  return {{"id", device.id()},
          {"state", Word(status.state())},
          {"reason", status.reason()},
          {"since", TimeJson(status.since())},
          {"vendor", device.vendor()},
          {"arch", device.arch()},
          {"name", device.name()},
          {"card", device.has_card() ? Json(device.card()) : Json()},
          {"pci", device.pci()},
          {"memory_mib", device.has_memory_mib() ? Json(device.memory_mib()) : Json()},
          {"driver_version", device.driver_version()},
          {"job", status.has_attempt() ? Json(status.job_id()) : Json()},
          {"running", status.has_attempt() ? AttemptJson(status.attempt()) : Json()}};
}

}  // namespace

Json TimeJson(const google::protobuf::Timestamp& time) {
  return time.seconds() == 0 ? Json()
                             : Json(absl::FormatTime("%Y-%m-%dT%H:%M:%E3SZ", FromProto(time), absl::UTCTimeZone()));
}

Json TextsJson(const google::protobuf::RepeatedPtrField<std::string>& texts) {
  return Names(texts.begin(), texts.end());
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
          {"card_model", result.card_model()}};
}

Record RecordOf(const v1::Job& job) { return Record(JobJson(job)); }

Record DetailedRecordOf(const v1::Job& job) {
  Json json = JobJson(job);
  json["forecast"] = job.has_forecast() ? ForecastJson(job.forecast()) : Json();
  json["usage"] = job.has_usage() ? UsageJson(job.usage()) : Json();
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
                 {"sha256", artifact.digest()}});
}

Record RecordOf(const v1::Agent& agent) {
  return Record({{"name", agent.name()},
                 {"state", Word(agent.state())},
                 {"reason", agent.reason()},
                 {"since", TimeJson(agent.since())},
                 {"version", agent.version()},
                 {"labels", Sorted(agent.labels())},
                 {"devices", ArrayOf(agent.devices(), DeviceStatusJson)}});
}

Record RecordOf(const v1::Suite& suite) {
  Json axes = Json::object();
  for (const auto& axis : suite.axes()) axes[axis.name()] = TextsJson(axis.values());
  Json lists = Json::object();
  for (const auto& list : suite.lists()) lists[list.name()] = list.model_count();
  return Record({{"name", suite.name()},
                 {"version", suite.version()},
                 {"pushed_at", TimeJson(suite.pushed_at())},
                 {"axes", axes},
                 {"params", Sorted(suite.params())},
                 {"lists", lists}});
}

Record RecordOf(const std::string& suite, const v1::Suite::List& list) {
  return Record({{"suite", suite}, {"name", list.name()}, {"models", list.model_count()}});
}

Record RecordOf(const v1::ListTokensResponse::Token& token) {
  return Record({{"name", token.name()}, {"role", Word(token.role())}, {"created_at", TimeJson(token.created_at())}});
}

Record RecordOf(const v1::ListSecretsResponse::Secret& secret) {
  return Record({{"name", secret.name()}, {"set_at", TimeJson(secret.set_at())}});
}

Record RecordOf(const v1::Schedule& schedule) {
  return Record({{"name", schedule.name()},
                 {"cron", schedule.cron()},
                 {"time_zone", schedule.time_zone()},
                 {"catch_up_seconds", schedule.catch_up().seconds()},
                 {"file", schedule.file_name()},
                 {"params", Sorted(schedule.params())},
                 {"next_at", TimeJson(schedule.next_at())},
                 {"last_at", TimeJson(schedule.last_at())},
                 {"last_job", schedule.last_job_id() == 0 ? Json() : Json(schedule.last_job_id())},
                 {"last_problem", schedule.last_problem()}});
}

Record RecordOfModel(const std::string& model) { return Record(Json::object({{"model", model}})); }

}  // namespace harrow::cli
