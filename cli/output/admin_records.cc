#include "cli/output/admin_records.h"

#include "cli/output/descriptions.h"
#include "cli/output/job_records.h"
#include "cli/output/json.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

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
          {"running", status.has_attempt() ? AttemptJson(status.attempt()) : Json()},
          {"attempts", ArrayOf(status.attempts(), AttemptJson)}};
}

}  // namespace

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
  return Record({{"name", token.name()},
                 {"role", Word(token.role())},
                 {"created_at", TimeJson(token.created_at())},
                 {"job_names", TextsJson(token.job_names())},
                 {"expires_at", TimeJson(token.expires_at())},
                 {"last_used_at", TimeJson(token.last_used_at())}});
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

Record RecordOf(const v1::Hook& hook, const v1::ListHooksResponse& all) {
  Json latest = Json::array();
  for (const v1::HookCall& call : all.calls()) {
    if (call.hook() != hook.name()) continue;
    latest.push_back({{"job", call.job_id()},
                      {"event", Word(call.event())},
                      {"state", StateOfHookCall(call)},
                      {"tries", call.tries()},
                      {"last_try_at", TimeJson(call.last_try_at())},
                      {"next_try_at", TimeJson(call.next_try_at())},
                      {"message", call.message()}});
  }
  Json passed_over = Json::array();
  for (const v1::PassedOverJob& job : all.passed_over()) {
    if (job.hook() == hook.name()) passed_over.push_back({{"job", job.job_id()}, {"reason", job.reason()}});
  }
  return Record({{"name", hook.name()},
                 {"job_name", hook.job_name()},
                 {"submitters", TextsJson(hook.submitters())},
                 {"states", StatesOfHook(hook)},
                 {"secrets", TextsJson(hook.secrets())},
                 {"timeout_seconds", absl::ToDoubleSeconds(FromProto(hook.timeout()))},
                 {"command", TextsJson(hook.command())},
                 {"calls", latest},
                 {"passed_over", passed_over}});
}

Record RecordOf(const std::string& by, const v1::UsageShare& share) {
  return Record({{"by", by},
                 {"name", share.name()},
                 {"card_seconds", share.card_seconds()},
                 {"idle_seconds", share.has_idle_seconds() ? Json(share.idle_seconds()) : Json()},
                 {"jobs", share.jobs()},
                 {"waiting_seconds", share.waiting_seconds()},
                 {"longest_wait_seconds", share.longest_wait_seconds()}});
}

Record RecordOf(const v1::PoolStatus& status) {
  const v1::Pool& pool = status.pool();
  const auto allocation_json = [](const v1::Allocation& allocation) {
    return Json{{"agent", allocation.agent()},
                {"slurm_job", allocation.slurm_job()},
                {"state", allocation.state()},
                {"detail", allocation.detail()},
                {"submitted_at", TimeJson(allocation.submitted_at())}};
  };
  return Record({{"name", pool.name()},
                 {"partition", pool.partition()},
                 {"max_agents", pool.max_agents()},
                 {"gpus", pool.gpus()},
                 {"gpu_type", pool.gpu_type()},
                 {"cpus", pool.cpus()},
                 {"cpu_slots", pool.cpu_slots()},
                 {"memory_mib", pool.memory_mib()},
                 {"time_limit_seconds", pool.time_limit().seconds()},
                 {"idle_seconds", pool.idle_time().seconds()},
                 {"labels", Sorted(pool.labels())},
                 {"work_dir", pool.work_directory()},
                 {"agent_program", pool.agent_program()},
                 {"sbatch_options", TextsJson(pool.sbatch_options())},
                 {"agent_options", TextsJson(pool.agent_options())},
                 {"allocations", ArrayOf(status.allocations(), allocation_json)},
                 {"failures", status.failures()},
                 {"problem", status.problem()},
                 {"next_try_at", TimeJson(status.next_try_at())}});
}

Record RecordOf(const v1::AuditEntry& entry) {
  return Record({{"time", TimeJson(entry.time())},
                 {"actor", entry.actor()},
                 {"action", entry.action()},
                 {"subject", entry.subject()},
                 {"detail", entry.detail()}});
}

Record RecordOf(const v1::CheckIntegrityResponse& findings) {
  return Record({{"jobs", findings.jobs()}, {"blobs", findings.blobs()}, {"problems", TextsJson(findings.problems())}});
}

}  // namespace harrow::cli
