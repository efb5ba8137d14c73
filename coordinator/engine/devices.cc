#include "coordinator/engine/devices.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "coordinator/engine/probes.h"
#include "coordinator/engine/tasks.h"
#include "coordinator/health/streak.h"
#include "coordinator/judging/reruns.h"
#include "coordinator/store/access/audit.h"

namespace harrow::engine {
namespace {

using scheduler::Place;

constexpr absl::Duration kProbeRetryInterval = absl::Seconds(5);
constexpr int kMaxProbeDoublings = 5;

std::string NameOf(const Place& place) { return place.agent + '/' + place.device; }

bool IsQuarantined(const Live& live, const Place& place) {
  return live.unhealthy.contains(place) && live.unhealthy.at(place).state == v1::DEVICE_STATE_QUARANTINED;
}

bool IsOnProbation(const Live& live, const Place& place) {
  return live.unhealthy.contains(place) && live.unhealthy.at(place).IsOnProbation();
}

scheduler::Standing StandingOf(const Live& live, const Place& place) {
  using enum scheduler::Standing;
  if (live.unhealthy.contains(place)) return IsQuarantined(live, place) ? kQuarantined : kSuspect;
  const health::Streak streak = store::FindStreak(live.db, place.agent, place.device).value_or(health::Streak());
  if (streak.IsOverdue()) return kAwaitingOpinion;
  return streak.IsDoubted() ? kDoubted : kTrusted;
}

void UpdateStanding(Live& live, const Place& place) { live.scheduler.SetStanding(place, StandingOf(live, place)); }

void SetUnhealthy(Live& live, const store::UnhealthyDevice& device) {
  const Place place = {device.agent, device.device};
  store::PutUnhealthyDevice(live.db, device);
  live.unhealthy[place] = device;
  UpdateStanding(live, place);
  log::Warning("device {} is {}: {}", NameOf(place), Word(device.state), Printable(device.reason));
}

void AskForOpinion(Live& live, const Place& place, StageId stage, TaskId task) {
  if (live.unhealthy.contains(place) || live.scheduler.HasOpinionComing(place)) return;
  scheduler::Rerun control = judging::RerunOf(live.db, task);
  control.is_control = true;
  if (live.scheduler.HasSecondOpinion(stage, control)) live.scheduler.EnqueueRerun(stage, control);
}

void Suspect(Live& live, const Place& place, const std::string& reason, StageId in_question) {
  if (live.unhealthy.contains(place)) return;
  SetUnhealthy(
      live, {.agent = place.agent, .device = place.device, .reason = reason, .since = live.now, .probe_at = live.now});
  StartProbe(live, live.unhealthy.at(place), in_question);
}

void QuarantineUntilProbed(Live& live, store::UnhealthyDevice device) {
  device.state = v1::DEVICE_STATE_QUARANTINED;
  device.probe_at = live.now + live.timeouts.reprobe_after * (1 << std::min(device.failed_probes, kMaxProbeDoublings));
  Quarantine(live, device);
}

void BeginQuarantine(Live& live, const Place& place, const std::string& reason) {
  if (IsQuarantined(live, place)) return;
  if (IsOnProbation(live, place)) {
    QuarantineUntilProbed(live, live.unhealthy.at(place));
    return;
  }
  store::Audit(live.db, live.now, {.action = "QuarantineDevice", .subject = NameOf(place), .detail = reason});
  QuarantineUntilProbed(live, {.agent = place.agent, .device = place.device, .reason = reason, .since = live.now});
}

void ExtendQuarantine(Live& live, store::UnhealthyDevice device) {
  ++device.failed_probes;
  QuarantineUntilProbed(live, std::move(device));
}

void BeginProbation(Live& live, store::UnhealthyDevice device) {
  device.state = v1::DEVICE_STATE_SUSPECT;
  ++device.failed_probes;
  SetUnhealthy(live, device);
}

void RestoreOnEvidence(Live& live, const Place& place, const std::string& reason) {
  if (IsQuarantined(live, place) || IsOnProbation(live, place)) {
    store::Audit(live.db, live.now, {.action = "RestoreDevice", .subject = NameOf(place), .detail = reason});
  }
  Restore(live, place);
}

}  // namespace

void CarryOut(Live& live, const DeviceDecisions& decisions, StageId in_question) {
  for (const auto& [action, place, reason, task] : decisions) {
    switch (action) {
      using enum DeviceDecision::Action;
      case kUpdateStanding: UpdateStanding(live, place); break;
      case kAskForOpinion: AskForOpinion(live, place, in_question, task); break;
      case kSuspect: Suspect(live, place, reason, in_question); break;
      case kRepeatProbe: live.unhealthy.at(place).probe_at = live.now + kProbeRetryInterval; break;
      case kPostponeProbe: live.unhealthy.at(place).probe_at = live.now + live.timeouts.reprobe_after; break;
      case kQuarantine: BeginQuarantine(live, place, reason); break;
      case kExtendQuarantine: ExtendQuarantine(live, live.unhealthy.at(place)); break;
      case kBeginProbation: BeginProbation(live, live.unhealthy.at(place)); break;
      case kQuarantineAgain: QuarantineUntilProbed(live, live.unhealthy.at(place)); break;
      case kVoidFailures: VoidFailuresOf(live, place); break;
      case kRestore: RestoreOnEvidence(live, place, reason); break;
    }
  }
}

void Quarantine(Live& live, const store::UnhealthyDevice& device) {
  SetUnhealthy(live, device);
  VoidFailuresOf(live, {device.agent, device.device});
}

void Restore(Live& live, const Place& place) {
  store::DeleteUnhealthyDevice(live.db, place.agent, place.device);
  store::DeleteStreak(live.db, place.agent, place.device);
  if (live.unhealthy.erase(place) > 0) log::Info("device {} is back", NameOf(place));
  UpdateStanding(live, place);
}

void LoadDevices(Live& live) {
  for (const store::UnhealthyDevice& device : store::UnhealthyDevices(live.db)) {
    live.unhealthy[{device.agent, device.device}] = device;
  }
  for (const auto& [place, device] : live.unhealthy) UpdateStanding(live, place);
  for (const auto& [agent, device] : store::DevicesWithStreaks(live.db)) UpdateStanding(live, {agent, device});
}

void ForgetDevices(Live& live, const std::string& agent) {
  std::erase_if(live.unhealthy, [&](const auto& entry) { return entry.first.agent == agent; });
  live.scheduler.ClearStandings(agent);
}

}  // namespace harrow::engine
