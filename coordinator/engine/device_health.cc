#include "coordinator/engine/device_health.h"

#include <algorithm>

#include "common/base/text.h"
#include "coordinator/health/streak.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/tasks.h"

namespace harrow::engine {
namespace {

using enum DeviceDecision::Action;
using health::Sign;
using scheduler::Lease;
using scheduler::Place;
using scheduler::Purpose;

constexpr size_t kMaxTroubleBytes = 500;

const store::UnhealthyDevice* FindUnhealthy(const Live& live, const Place& place) {
  const auto found = live.unhealthy.find(place);
  return found == live.unhealthy.end() ? nullptr : &found->second;
}

void UpdateStreak(store::Database& db, const Place& place, const health::Streak& streak, DeviceDecisions& decisions) {
  store::PutStreak(db, place.agent, place.device, streak);
  decisions.push_back({kUpdateStanding, place});
  if (const std::optional<TaskId> witness = streak.GroundsForProbe()) {
    decisions.push_back({kSuspect, place,
                         fmt::format("it failed {} in a row, and {} then passed on another device",
                                     Count(streak.length, "attempt"), store::LoadTask(db, *witness).model)});
  }
}

// Tells the device where the task ran last how it went here. Returns whether that device had failed it.
bool GiveOpinion(store::Database& db, const Place& last, TaskId task, Sign sign, DeviceDecisions& decisions) {
  std::optional<health::Streak> streak = store::FindStreak(db, last.agent, last.device);
  if (!streak) return false;
  const bool had_failed = streak->AddOpinion(task, sign == Sign::kAlive);
  UpdateStreak(db, last, *streak, decisions);
  return had_failed;
}

void WeighPass(Live& live, const Place& place, absl::Time started_at, DeviceDecisions& decisions) {
  if (store::DeleteStreak(live.db, place.agent, place.device)) decisions.push_back({kUpdateStanding, place});
  // With nothing to probe it with, a suspect device proves itself on work that no other could take.
  const store::UnhealthyDevice* unhealthy = FindUnhealthy(live, place);
  if (unhealthy != nullptr && unhealthy->state != v1::DEVICE_STATE_QUARANTINED && started_at > unhealthy->since) {
    decisions.push_back({kRestore, place, "it passed a task"});
  }
}

void WeighFailure(Live& live, const Lease& lease, TaskId task, const Place& place, bool is_explained,
                  DeviceDecisions& decisions) {
  const store::UnhealthyDevice* unhealthy = FindUnhealthy(live, place);
  if (unhealthy != nullptr && unhealthy->state == v1::DEVICE_STATE_QUARANTINED) {
    decisions.push_back({kVoidFailures, place});
  } else if (unhealthy != nullptr && unhealthy->IsOnProbation()) {
    decisions.push_back({kQuarantineAgain, place});
  } else {
    health::Streak streak = store::FindStreak(live.db, place.agent, place.device).value_or(health::Streak());
    streak.AddFailure(task, is_explained);
    UpdateStreak(live.db, place, streak, decisions);
    // A failure is not rerun if its cause is settled or it repeats the last job's. A device that waits needs an opinion
    // all the same, unless the run forbids reruns.
    if (lease.purpose == Purpose::kTask && streak.IsOverdue() && live.stages.at(lease.stage).criteria.retries > 0) {
      decisions.push_back({.action = kAskForOpinion, .place = place, .task = task});
    }
  }
}

// A failure on several devices counts for each. That can only make them suspect: a probe then tells which is at fault.
DeviceDecisions WeighTask(Live& live, const Lease& lease, absl::Time started_at, Sign sign) {
  if (sign == Sign::kNone || !lease.task) return {};
  DeviceDecisions decisions;
  bool has_failed_elsewhere = false;
  for (const Place& last : lease.after) {
    has_failed_elsewhere |= GiveOpinion(live.db, last, *lease.task, sign, decisions);
  }
  for (const Place& place : lease.Places()) {
    if (sign == Sign::kAlive) {
      WeighPass(live, place, started_at, decisions);
    } else {
      WeighFailure(live, lease, *lease.task, place, has_failed_elsewhere, decisions);
    }
  }
  return decisions;
}

DeviceDecisions WeighJointProbe(const Live& live, const Lease& lease, bool has_passed) {
  DeviceDecisions decisions;
  for (const Place& place : lease.Places()) {
    const store::UnhealthyDevice* unhealthy = FindUnhealthy(live, place);
    if (unhealthy == nullptr || !unhealthy->probe_at) continue;
    decisions.push_back({has_passed ? kRestore : kPostponeProbe, place, "it passed a probe"});
  }
  return decisions;
}

DeviceDecisions WeighProbe(const Live& live, const Lease& lease, const v1::Report& report) {
  const store::UnhealthyDevice* unhealthy = FindUnhealthy(live, lease.place);
  // An admin has had the last word meanwhile.
  if (unhealthy == nullptr || !unhealthy->probe_at) return {};
  const auto trouble = std::ranges::find(report.troubles(), lease.place.device, &v1::DeviceTrouble::device_id);
  const bool has_trouble = trouble != report.troubles().end();
  // It may have been one of the others that failed.
  if (!has_trouble && !report.troubles().empty()) return {{kPostponeProbe, lease.place}};
  const Sign sign = has_trouble ? Sign::kFailure : health::SignOf(report);
  if (sign == Sign::kNone) return {{kRepeatProbe, lease.place}};
  if (lease.is_joint) return WeighJointProbe(live, lease, sign == Sign::kAlive);
  if (sign == Sign::kAlive) return {{kRestore, lease.place, "it passed a probe"}};
  if (unhealthy->IsOnProbation()) return {{kQuarantineAgain, lease.place}};
  if (unhealthy->state == v1::DEVICE_STATE_QUARANTINED) return {{kExtendQuarantine, lease.place}};
  const std::string with = lease.task ? store::LoadTask(live.db, *lease.task).model : "the agent's probe";
  const std::string& how = has_trouble ? trouble->reason() : report.message();
  return {{kQuarantine, lease.place,
           fmt::format("{}; then {} failed on it: {}", unhealthy->reason, with, Shortened(how, kMaxTroubleBytes))}};
}

}  // namespace

DeviceDecisions WeighAttempt(Live& live, const Lease& lease, const store::AttemptRecord& attempt,
                             const v1::Report& report, const judging::Ruling& ruling) {
  if (lease.purpose == Purpose::kPrepare || lease.purpose == Purpose::kOldSide || ruling.is_voided) return {};
  if (lease.purpose == Purpose::kProbe || lease.purpose == Purpose::kRetrial) return WeighProbe(live, lease, report);
  const Sign sign = health::SignOf(report);
  // Chosen cases are only those that have failed, so that none of them passes is no news.
  const bool was_foreseen = sign == Sign::kFailure && lease.purpose == Purpose::kTask &&
                            (!ruling.is_surprising || !attempt.chosen_cases.empty());
  return WeighTask(live, lease, attempt.started_at, was_foreseen ? Sign::kNone : sign);
}

DeviceDecisions WeighTroubles(const Live& live, const std::string& agent,
                              const google::protobuf::RepeatedPtrField<v1::DeviceTrouble>& troubles) {
  DeviceDecisions decisions;
  for (const v1::DeviceTrouble& trouble : troubles) {
    if (std::ranges::count(live.sessions.at(agent).hello.devices(), trouble.device_id(), &v1::Device::id) == 0) {
      continue;
    }
    decisions.push_back({trouble.is_certain() ? kQuarantine : kSuspect,
                         {agent, trouble.device_id()},
                         Shortened(trouble.reason(), kMaxTroubleBytes)});
  }
  return decisions;
}

}  // namespace harrow::engine
