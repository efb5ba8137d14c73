#include "coordinator/engine/attempts.h"

#include <algorithm>
#include <utility>

#include "common/base/times.h"
#include "coordinator/planning/assignment.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/secrets.h"
#include "coordinator/store/tasks.h"

namespace harrow::engine {
namespace {

using scheduler::Purpose;

constexpr absl::Duration kProbeCommandTimeout = absl::Minutes(5);

v1::AttemptKind KindOf(const scheduler::Lease& lease) {
  if (lease.purpose == Purpose::kTask) return v1::ATTEMPT_KIND_TASK;
  return lease.purpose == Purpose::kPrepare ? v1::ATTEMPT_KIND_PREPARE : v1::ATTEMPT_KIND_PROBE;
}

v1::Assignment AssignmentFor(Live& live, const scheduler::Lease& lease) {
  if (!lease.task && lease.purpose != Purpose::kPrepare) {
    v1::Assignment own_command;
    own_command.set_results(v1::RESULT_FORMAT_EXIT_CODE);
    *own_command.mutable_timeout() = ToProto(kProbeCommandTimeout);
    return own_command;
  }
  const ActiveStage& stage = live.stages.at(lease.stage);
  v1::Assignment assignment =
      lease.task ? planning::TaskAssignment(stage.criteria.suite, stage.setup, store::LoadTask(live.db, *lease.task))
                 : planning::PrepareAssignment(stage.criteria.suite, stage.setup);
  assignment.set_job_id(stage.job);
  return assignment;
}

// Empty for a probe of the device itself.
std::vector<store::AttemptRecord> AttemptsBefore(Live& live, const scheduler::Lease& lease) {
  if (lease.purpose == Purpose::kProbe || lease.purpose == Purpose::kRetrial) return {};
  if (lease.task) return store::AttemptsOf(live.db, *lease.task);
  const ActiveStage& stage = live.stages.at(lease.stage);
  std::vector<store::AttemptRecord> prepares = store::PreparesOf(live.db, stage.job, stage.setup.environment);
  std::erase_if(prepares, [&](const auto& attempt) { return attempt.agent != lease.place.agent; });
  return prepares;
}

std::string ReasonFor(const scheduler::Lease& lease, const std::vector<store::AttemptRecord>& earlier) {
  if (lease.purpose == Purpose::kProbe) return "its device is suspect";
  if (lease.purpose == Purpose::kRetrial) return "its device is quarantined";
  if (earlier.empty()) return "planned";
  const store::AttemptRecord& last = earlier.back();
  return fmt::format("{}after {} on {}/{}", lease.is_alone ? "alone, " : "", Word(last.outcome), last.agent,
                     last.device);
}

}  // namespace

void StartAttempt(Live& live, const scheduler::Lease& lease, uint32_t probe_number) {
  const v1::Hello& hello = live.sessions.at(lease.place.agent).hello;
  ActiveStage* stage = lease.stage == 0 ? nullptr : &live.stages.at(lease.stage);
  const std::vector<store::AttemptRecord> earlier = AttemptsBefore(live, lease);
  const uint32_t number = earlier.empty() ? probe_number : static_cast<uint32_t>(earlier.size() + 1);
  store::InsertAttempt(live.db,
                       {.id = lease.attempt,
                        .job = stage == nullptr ? 0 : stage->job,
                        .stage = lease.stage,
                        .kind = KindOf(lease),
                        .task = lease.task,
                        .number = number,
                        .agent = lease.place.agent,
                        .instance = hello.instance(),
                        .device = lease.place.device,
                        .started_at = live.now},
                       {.reason = ReasonFor(lease, earlier),
                        .environment = stage == nullptr ? "" : stage->setup.environment,
                        .labels = Sorted(hello.labels()),
                        .device = *std::ranges::find(hello.devices(), lease.place.device, &v1::Device::id)});
  if (stage != nullptr && !std::exchange(stage->has_started, true)) {
    store::StartRun(live.db, stage->job, stage->criteria.run, live.now);
    live.deadlines.try_emplace(stage->job, live.now + stage->job_timeout);
  }
  if (stage != nullptr && lease.purpose == Purpose::kTask && earlier.empty()) {
    live.readings.waits.push_back(live.steady_now - stage->ready_at);
  }
  SendAssignment(live, lease, number);
}

void SendAssignment(Live& live, const scheduler::Lease& lease, uint32_t number) {
  v1::WorkResponse message;
  v1::Assignment& assignment = *message.mutable_assignment() = AssignmentFor(live, lease);
  assignment.set_attempt_id(lease.attempt);
  assignment.set_kind(KindOf(lease));
  assignment.add_device_ids(lease.place.device);
  assignment.set_number(number);
  for (auto& [name, value] : *assignment.mutable_secrets()) value = store::FindSecret(live.db, name).value_or("");
  for (const auto& [job, deadline] : live.deadlines) assignment.add_active_jobs(job);
  live.Send(lease.place.agent, std::move(message));
}

void SendStop(Live& live, const std::string& agent, const AttemptId& attempt) {
  v1::WorkResponse message;
  message.mutable_stop()->set_attempt_id(attempt);
  live.Send(agent, std::move(message));
}

store::AttemptRecord AttemptOf(Live& live, const scheduler::Lease& lease) {
  std::optional<store::AttemptRecord> attempt = store::FindAttempt(live.db, lease.attempt);
  if (!attempt) throw std::logic_error("lease " + lease.attempt + " has no attempt");
  return std::move(*attempt);
}

v1::Report ReportInPlaceOfAgent(Live& live, const scheduler::Lease& lease, v1::Outcome outcome,
                                const std::string& message) {
  v1::Report report;
  report.set_outcome(outcome);
  report.set_transient(outcome == v1::OUTCOME_ERROR);
  report.set_message(message);
  report.set_seconds(std::max(0.0, absl::ToDoubleSeconds(live.now - AttemptOf(live, lease).started_at)));
  return report;
}

}  // namespace harrow::engine
