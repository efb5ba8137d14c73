#include "coordinator/farm/quarantine.h"

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/farm/judging.h"
#include "coordinator/farm/settle.h"
#include "coordinator/store/audit.h"
#include "coordinator/store/history.h"

namespace harrow::farm {
namespace {

constexpr int kMaxDevicesVoided = 3;
constexpr int kMaxProbeDoublings = 5;

std::string NameOf(const scheduler::Place& place) { return place.agent + '/' + place.device; }

void SetAiling(Live& live, const store::AilingDevice& device) {
  const scheduler::Place place = {device.agent, device.device};
  store::PutAilingDevice(live.db, device);
  live.ailing[place] = device;
  UpdateStanding(live, place);
  log::Warning("device {} is {}: {}", NameOf(place), Word(device.state), Printable(device.reason));
}

std::vector<StageId> ActiveStages(const Live& live) {
  std::vector<StageId> stages;
  stages.reserve(live.stages.size());
  for (const auto& [id, stage] : live.stages) stages.push_back(id);
  std::ranges::sort(stages);
  return stages;
}

}  // namespace

void LoadStandings(Live& live) {
  const auto before = std::exchange(live.ailing, {});
  for (const store::AilingDevice& device : store::AilingDevices(live.db)) {
    live.ailing[{device.agent, device.device}] = device;
  }
  for (const auto* devices : {&before, &std::as_const(live.ailing)}) {
    for (const auto& [place, device] : *devices) UpdateStanding(live, place);
  }
}

void UpdateStanding(Live& live, const scheduler::Place& place) {
  using enum scheduler::Standing;
  auto standing = kTrusted;
  if (const auto streak = live.streaks.find(place); streak != live.streaks.end()) {
    if (streak->second.IsDoubted()) standing = kDoubted;
    if (streak->second.IsOverdue()) standing = kAwaitingOpinion;
  }
  if (const auto ailing = live.ailing.find(place); ailing != live.ailing.end()) {
    standing = ailing->second.state == v1::DEVICE_STATE_SUSPECT ? kSuspect : kQuarantined;
  }
  live.scheduler.SetStanding(place, standing);
}

void MarkSuspect(Live& live, const scheduler::Place& place, const std::string& reason) {
  SetAiling(live,
            {.agent = place.agent, .device = place.device, .reason = reason, .since = live.now, .probe_at = live.now});
}

void QuarantineOnEvidence(Live& live, const scheduler::Place& place, const std::string& reason) {
  store::AilingDevice device = {.agent = place.agent, .device = place.device, .reason = reason, .since = live.now};
  const auto ailing = live.ailing.find(place);
  if (ailing != live.ailing.end() && ailing->second.state == v1::DEVICE_STATE_QUARANTINED) {
    device = ailing->second;
    ++device.failed_probes;
  } else {
    store::Audit(live.db, live.now, store::kCoordinatorActor, "QuarantineDevice", NameOf(place), reason);
  }
  device.state = v1::DEVICE_STATE_QUARANTINED;
  device.probe_at = live.now + live.patience.reprobe_after * (1 << std::min(device.failed_probes, kMaxProbeDoublings));
  Quarantine(live, device);
}

void RestoreOnEvidence(Live& live, const scheduler::Place& place, const std::string& reason) {
  if (live.ailing.at(place).state == v1::DEVICE_STATE_QUARANTINED) {
    store::Audit(live.db, live.now, store::kCoordinatorActor, "RestoreDevice", NameOf(place), reason);
  }
  Restore(live, place);
}

void Quarantine(Live& live, const store::AilingDevice& device) {
  SetAiling(live, device);
  VoidFailuresOf(live, {device.agent, device.device});
}

void Restore(Live& live, const scheduler::Place& place) {
  store::DeleteAilingDevice(live.db, place.agent, place.device);
  if (live.ailing.erase(place) > 0) log::Info("device {} is back", NameOf(place));
  live.streaks.erase(place);
  UpdateStanding(live, place);
}

void VoidFailuresOf(Live& live, const scheduler::Place& place) {
  for (const StageId id : ActiveStages(live)) {
    const ActiveStage& stage = live.stages.at(id);
    const auto tasks = store::VoidFailures(live.db, stage.job, id, place.agent, place.device, kMaxDevicesVoided);
    // This device may be all that confirmed a cause.
    if (!tasks.empty()) store::ForgetReruns(live.db, stage.standards.run);
    for (const TaskId task : tasks) {
      // One that had no result waits or runs, and is judged when that attempt ends.
      if (!store::ReopenTask(live.db, task)) continue;
      store::RemoveFromHistory(live.db, task);
      RerunOrConclude(live, id, task, Hearing(live.db, stage.standards, task));
    }
  }
}

void AbandonStrandedStages(Live& live) {
  for (const StageId id : ActiveStages(live)) {
    const auto stage = live.stages.find(id);
    if (stage == live.stages.end()) continue;
    std::optional<absl::Time>& since = stage->second.stranded_since;
    if (live.ailing.empty() || live.scheduler.IsDrained(id) || !live.scheduler.IsStranded(id)) {
      since.reset();
    } else if (!since) {
      since = live.steady_now;
    } else if (live.steady_now - *since >= live.patience.quarantine_wait) {
      const JobId job = stage->second.job;
      CloseStage(live, id,
                 "every device that fits it was quarantined for " + HumanDuration(live.patience.quarantine_wait));
      AdvanceJob(live, job);
    }
  }
}

}  // namespace harrow::farm
