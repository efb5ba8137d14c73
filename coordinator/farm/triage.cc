#include "coordinator/farm/triage.h"

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/farm/quarantine.h"
#include "coordinator/farm/settle.h"
#include "coordinator/farm/start.h"

namespace harrow::farm {
namespace {

using scheduler::Place;

// Between two searches for a model to probe with.
constexpr absl::Duration kSearchInterval = absl::Milliseconds(200);
constexpr size_t kMaxTroubleBytes = 500;

// In the stage whose results are in question, so that it waits for the answer, or else in any.
void StartProbe(Live& live, store::AilingDevice& device, StageId in_question) {
  const Place place = {device.agent, device.device};
  if (!live.scheduler.IsFree(place)) return;
  const bool is_suspect = device.state == v1::DEVICE_STATE_SUSPECT;
  scheduler::Lease probe = {.place = place,
                            .purpose = is_suspect ? scheduler::Purpose::kProbe : scheduler::Purpose::kRetrial};
  if (live.sessions.at(place.agent).hello.has_probe()) {
    probe.stage = in_question;
    StartAttempt(live, live.scheduler.GrantProbe(probe, live.steady_now));
    return;
  }
  std::optional<store::ProbeModel> best;
  const auto rank = [&](StageId stage, const store::ProbeModel& model) {
    return std::tuple(stage != in_question, model.number, model.seconds, stage);
  };
  for (const auto& [id, stage] : live.stages) {
    if (!live.scheduler.CanRun(id, place)) continue;
    const auto model = store::FindProbeModel(live.db, stage.job, id, place.agent, place.device);
    if (!model || (best && rank(probe.stage, *best) < rank(id, *model))) continue;
    best = model;
    probe.stage = id;
  }
  if (!best) {
    device.probe_at = live.now + kSearchInterval;
    return;
  }
  probe.task = best->task;
  StartAttempt(live, live.scheduler.GrantProbe(probe, live.steady_now), best->number);
}

void Accuse(Live& live, const Place& place, const std::string& reason, StageId in_question) {
  if (live.ailing.contains(place)) return;
  MarkSuspect(live, place, reason);
  StartProbe(live, live.ailing.at(place), in_question);
}

// Acts on a streak that has changed with this lease's end.
void ReviewStreak(Live& live, const Place& place, const scheduler::Lease& lease) {
  const health::Streak& streak = live.streaks.at(place);
  if (const std::optional<TaskId> witness = streak.Witness()) {
    Accuse(live, place,
           fmt::format("it failed {} in a row, and {} then passed on another device", Count(streak.length(), "attempt"),
                       store::LoadTask(live.db, *witness).model),
           lease.stage);
  }
  UpdateStanding(live, place);
}

// A failure is not rerun if its cause is settled or it repeats the last job's. A device that waits needs an opinion all
// the same, unless the run forbids reruns.
void AskForControl(Live& live, const scheduler::Lease& lease, TaskId task) {
  if (live.ailing.contains(lease.place) || !live.streaks.at(lease.place).IsOverdue()) return;
  if (live.stages.at(lease.stage).standards.retries == 0 || live.scheduler.HasOpinionComing(lease.place)) return;
  scheduler::Rerun control = RerunOf(live.db, task);
  control.is_control = true;
  if (live.scheduler.HasSecondOpinion(lease.stage, control)) live.scheduler.EnqueueRerun(lease.stage, control);
}

}  // namespace

void WeighSign(Live& live, const scheduler::Lease& lease, const store::AttemptRecord& attempt, health::Sign sign) {
  if (sign == health::Sign::kNone || !lease.task) return;
  const bool is_alive = sign == health::Sign::kAlive;
  bool is_opinion = false;
  if (lease.after && live.streaks.contains(*lease.after)) {
    is_opinion = live.streaks.at(*lease.after).AddOpinion(*lease.task, is_alive);
    ReviewStreak(live, *lease.after, lease);
  }
  const auto ailing = live.ailing.find(lease.place);
  if (is_alive) {
    if (live.streaks.erase(lease.place) > 0) UpdateStanding(live, lease.place);
    // With nothing to probe it with, a suspect device proves itself on work that no other could take.
    if (ailing != live.ailing.end() && ailing->second.state == v1::DEVICE_STATE_SUSPECT &&
        attempt.started_at > ailing->second.since) {
      RestoreOnEvidence(live, lease.place, "it passed a task");
    }
  } else if (ailing != live.ailing.end() && ailing->second.state == v1::DEVICE_STATE_QUARANTINED) {
    VoidFailuresOf(live, lease.place);
  } else {
    live.streaks[lease.place].AddFailure(*lease.task, is_opinion);
    ReviewStreak(live, lease.place, lease);
    if (lease.purpose == scheduler::Purpose::kTask) AskForControl(live, lease, *lease.task);
  }
}

void WeighProbe(Live& live, const scheduler::Lease& lease, const v1::Report& report) {
  const auto ailing = live.ailing.find(lease.place);
  // An admin has had the last word meanwhile.
  if (ailing == live.ailing.end() || !ailing->second.probe_at) return;
  const health::Sign sign = health::SignOf(report);
  if (sign == health::Sign::kNone && report.troubles().empty()) {
    ailing->second.probe_at = live.now + absl::Seconds(5);
  } else if (sign == health::Sign::kAlive && report.troubles().empty()) {
    RestoreOnEvidence(live, lease.place, "it passed a probe");
  } else {
    const std::string with = lease.task ? store::LoadTask(live.db, *lease.task).model : "the agent's probe";
    const std::string& how = report.troubles().empty() ? report.message() : report.troubles(0).reason();
    const bool is_first = ailing->second.state == v1::DEVICE_STATE_SUSPECT;
    QuarantineOnEvidence(live, lease.place,
                         is_first ? fmt::format("{}; then {} failed on it: {}", ailing->second.reason, with,
                                                Shortened(how, kMaxTroubleBytes))
                                  : ailing->second.reason);
  }
}

void WeighTroubles(Live& live, const std::string& agent,
                   const google::protobuf::RepeatedPtrField<v1::DeviceTrouble>& troubles, StageId stage) {
  const auto& devices = live.sessions.at(agent).hello.devices();
  for (const v1::DeviceTrouble& trouble : troubles) {
    if (std::ranges::count(devices, trouble.device_id(), &v1::Device::id) == 0) continue;
    const Place place = {agent, trouble.device_id()};
    const std::string reason = Shortened(trouble.reason(), kMaxTroubleBytes);
    const auto ailing = live.ailing.find(place);
    if (!trouble.is_certain()) {
      Accuse(live, place, reason, stage);
    } else if (ailing == live.ailing.end() || ailing->second.state == v1::DEVICE_STATE_SUSPECT) {
      QuarantineOnEvidence(live, place, reason);
    }
  }
}

void StartProbes(Live& live) {
  for (auto& [place, device] : live.ailing) {
    if (device.probe_at && *device.probe_at <= live.now) StartProbe(live, device, 0);
  }
}

}  // namespace harrow::farm
