#include "coordinator/engine/attempts.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/planning/assignment.h"
#include "coordinator/store/access/secrets.h"
#include "coordinator/store/footprints.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/tasks.h"

namespace harrow::engine {
namespace {

using scheduler::Purpose;

constexpr absl::Duration kProbeCommandTimeout = absl::Minutes(5);

// As the agent sees it, to which an old side is a task like any other.
v1::AttemptKind KindOf(const scheduler::Lease& lease) {
  if (lease.purpose == Purpose::kTask || lease.purpose == Purpose::kOldSide) return v1::ATTEMPT_KIND_TASK;
  return lease.purpose == Purpose::kPrepare ? v1::ATTEMPT_KIND_PREPARE : v1::ATTEMPT_KIND_PROBE;
}

// One that may have neighbours always is. One that is known to be timed is not, since asking the driver could disturb
// it.
bool IsMeasured(Live& live, const ActiveStage& stage, const scheduler::Lease& lease) {
  if (lease.share) return true;
  if (!lease.task || lease.purpose != Purpose::kTask || !store::AsQueued(live.db, *lease.task).size.is_measured()) {
    return false;
  }
  const Names judged = KeysOf(Sorted(stage.criteria.suite.lower_is_better()));
  return judged.empty() || (!stage.criteria.against && !store::HasReportedAny(live.db, *lease.task, judged));
}

v1::Assignment AssignmentFor(Live& live, const scheduler::Lease& lease, const Names& chosen_cases) {
  if (!lease.task && lease.purpose != Purpose::kPrepare) {
    v1::Assignment own_command;
    own_command.set_results(v1::RESULT_FORMAT_EXIT_CODE);
    *own_command.mutable_timeout() = ToProto(kProbeCommandTimeout);
    return own_command;
  }
  const ActiveStage& stage = live.stages.at(lease.stage);
  const auto& suite = lease.old_side ? stage.old_sides.at(lease.old_side->stage).suite : stage.criteria.suite;
  const auto& setup = lease.old_side ? stage.old_sides.at(lease.old_side->stage).setup : stage.setup;
  v1::Assignment assignment = lease.task ? planning::TaskAssignment(live.db, suite, setup, *lease.task, chosen_cases)
                                         : planning::PrepareAssignment(suite, setup);
  assignment.set_job_id(stage.job);
  assignment.set_is_measured(chosen_cases.empty() && IsMeasured(live, stage, lease));
  return assignment;
}

v1::Device DeviceToStore(const v1::Hello& hello, const std::string& id) {
  v1::Device device = *std::ranges::find(hello.devices(), id, &v1::Device::id);
  device.clear_linked_ids();
  return device;
}

// Empty for a probe of the device itself.
std::vector<store::AttemptRecord> AttemptsBefore(Live& live, const scheduler::Lease& lease) {
  if (lease.purpose == Purpose::kProbe || lease.purpose == Purpose::kRetrial) return {};
  if (lease.task && !lease.old_side) return store::AttemptsOf(live.db, *lease.task);
  std::vector<store::AttemptRecord> attempts =
      lease.task ? store::TurnsOf(live.db, *lease.task)
                 : store::PreparesOf(live.db, live.stages.at(lease.stage).job, EnvironmentOf(live, lease));
  std::erase_if(attempts, [&](const store::AttemptRecord& attempt) {
    return lease.task ? attempt.old_side == 0 : attempt.agent != lease.place.agent;
  });
  return attempts;
}

std::string ReasonFor(const Live& live, const scheduler::Lease& lease, const store::AttemptRecord& attempt,
                      const std::vector<store::AttemptRecord>& earlier) {
  if (lease.purpose == Purpose::kProbe) return "its device is suspect";
  if (lease.purpose == Purpose::kRetrial) return "its device is quarantined";
  if (lease.old_side) {
    return fmt::format("the old side, from job {}",
                       live.stages.at(lease.stage).old_sides.at(lease.old_side->stage).job);
  }
  if (earlier.empty()) return "planned";
  if (lease.follows) return "in turn with its old side";
  const store::AttemptRecord& last = earlier.back();
  if (!attempt.chosen_cases.empty()) {
    return fmt::format("{} alone, after {} on {}", Count(attempt.chosen_cases.size(), "case"), Word(last.outcome),
                       last.Where());
  }
  if (!last.chosen_cases.empty() || !last.batches.empty()) return "all its cases, in a process of its own";
  if (last.WasShared() && last.is_voided) {
    return fmt::format("alone, after {} while it shared {}", Word(last.outcome), last.Where());
  }
  return fmt::format("{}after {} on {}", lease.is_alone ? "alone, " : "", Word(last.outcome), last.Where());
}

// Where the old side is a run that waits for these turns, its prepares and the first turn of each task are that run's.
void AttributeToOldSide(Live& live, const ActiveStage& stage, StageId old_side, store::AttemptRecord& attempt) {
  attempt.old_side = old_side;
  attempt.paired_task = attempt.task;
  if (attempt.task) attempt.kind = v1::ATTEMPT_KIND_OLD_SIDE;
  const std::optional<judging::Against>& against = stage.criteria.against;
  if (!against || !stage.old_side_criteria || against->stage != old_side) return;
  if (attempt.task) {
    const store::TaskSpec task = store::LoadTask(live.db, *attempt.task);
    const TaskId twin = against->tasks.at({task.variant, task.model});
    if (!store::AttemptsOf(live.db, twin).empty()) return;
    attempt.task = twin;
    attempt.kind = v1::ATTEMPT_KIND_TASK;
    attempt.number = 1;
  }
  attempt.stage = old_side;
  store::StartRun(live.db, stage.job, stage.old_side_criteria->run, live.now);
}

// In a suite that has steps, the task may be one, and a rerun may need only some cases.
void ChooseWork(Live& live, const ActiveStage& stage, TaskId task, store::AttemptRecord& attempt) {
  attempt.kind = planning::AttemptKindOf(store::LoadTask(live.db, task).kind);
  if (attempt.number > 1 && !attempt.IsStep() && stage.criteria.suite.selects() == plan::SuiteSpec::SELECTS_CASES) {
    attempt.chosen_cases = judging::TaskJudge(live.db, stage.criteria, task).CasesToRerun();
  }
}

}  // namespace

const std::string& EnvironmentOf(const Live& live, const scheduler::Lease& lease) {
  return lease.old_side ? lease.old_side->environment : live.stages.at(lease.stage).setup.environment;
}

void StartAttempt(Live& live, const scheduler::Lease& lease, uint32_t probe_number) {
  const v1::Hello& hello = live.sessions.at(lease.place.agent).hello;
  ActiveStage* stage = lease.stage == 0 ? nullptr : &live.stages.at(lease.stage);
  const std::vector<store::AttemptRecord> earlier = AttemptsBefore(live, lease);
  store::AttemptRecord attempt = {.id = lease.attempt,
                                  .job = stage == nullptr ? 0 : stage->job,
                                  .stage = lease.stage,
                                  .kind = KindOf(lease),
                                  .task = lease.task,
                                  .number = earlier.empty() ? probe_number : static_cast<uint32_t>(earlier.size() + 1),
                                  .agent = lease.place.agent,
                                  .instance = hello.instance(),
                                  .device = lease.place.device,
                                  .started_at = live.now,
                                  .follows = lease.follows,
                                  .peers = lease.peers};
  if (lease.share) attempt.share = lease.share->ToProto();
  if (stage != nullptr && lease.old_side) AttributeToOldSide(live, *stage, lease.old_side->stage, attempt);
  if (stage != nullptr && lease.task && lease.purpose == Purpose::kTask && planning::HasSteps(stage->criteria.suite)) {
    ChooseWork(live, *stage, *lease.task, attempt);
  }
  store::AttemptContext context = {.reason = ReasonFor(live, lease, attempt, earlier),
                                   .environment = stage == nullptr ? "" : EnvironmentOf(live, lease),
                                   .labels = Sorted(hello.labels()),
                                   .device = DeviceToStore(hello, lease.place.device)};
  for (const std::string& peer : lease.peers) *context.peers.add_all() = DeviceToStore(hello, peer);
  store::InsertAttempt(live.db, attempt, context);
  if (stage != nullptr && !std::exchange(stage->has_started, true)) {
    store::StartRun(live.db, stage->job, stage->criteria.run, live.now);
    live.deadlines.try_emplace(stage->job, live.now + stage->job_timeout);
  }
  if (stage != nullptr && lease.purpose == Purpose::kTask && earlier.empty()) {
    live.readings.waits.push_back(live.steady_now - stage->ready_at);
  }
  SendAssignment(live, lease, attempt);
}

void SendAssignment(Live& live, const scheduler::Lease& lease, const store::AttemptRecord& attempt) {
  v1::WorkResponse message;
  v1::Assignment& assignment = *message.mutable_assignment() = AssignmentFor(live, lease, attempt.chosen_cases);
  assignment.set_attempt_id(lease.attempt);
  assignment.set_kind(attempt.IsStep() ? attempt.kind : KindOf(lease));
  assignment.add_device_ids(lease.place.device);
  for (const std::string& peer : lease.peers) assignment.add_device_ids(peer);
  if (lease.share) *assignment.mutable_share() = lease.share->ToProto();
  assignment.set_number(attempt.number);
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
