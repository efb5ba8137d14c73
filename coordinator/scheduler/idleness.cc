// The part of the Scheduler that says why a device takes none of the work that waits for its kind.

#include <algorithm>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {

std::map<Place, Idleness> Scheduler::WhyIdle(absl::Time now) const {
  // By architecture, so that a device is not held against all the work for other kinds.
  std::map<std::string_view, std::vector<const Stage*>> waiting;
  for (const auto& [id, stage] : stages_) {
    if (!stage.fresh.empty() || !stage.reruns.empty()) waiting[stage.spec.arch].push_back(&stage);
  }
  for (auto& [arch, stages] : waiting) {
    std::ranges::sort(stages, {}, [](const Stage* stage) { return std::pair(-stage->spec.priority, stage->spec.id); });
  }
  std::map<Place, Idleness> reasons;
  for (const Place& place : idle_) {
    if (waiting.empty() || !MayHaveRoom(place) || !hosts_.at(place.agent).IsEmpty(place.device)) continue;
    const std::vector<const Stage*>& stages = waiting[hosts_.at(place.agent).devices.at(place.device).facts.at("arch")];
    const auto first = std::ranges::find_if(stages, [&](const Stage* stage) { return HasWorkFor(*stage, place); });
    if (first != stages.end()) reasons[place] = {ObstacleTo(**first, place, now), (*first)->spec.job};
  }
  return reasons;
}

Idleness::Cause Scheduler::ObstacleTo(const Stage& stage, const Place& place, absl::Time now) const {
  using enum Idleness::Cause;
  if (taken_whole_.contains(place.agent)) return kHostIsTaken;
  if (StandingOf(place.agent, place.device) == Standing::kAwaitingOpinion &&
      IsHeldForOpinion(place, stage.spec.priority)) {
    return kAwaitsOpinion;
  }
  if (!HasTaskFor(stage, place.agent, {})) return kTooSmall;
  if (!HasTaskFor(stage, place.agent, AllowanceOf(stage, place.agent, now))) return kHostCloses;
  for (const Preparation preparation :
       {PreparationOf(stage.spec.id, place.agent), PreparationOf(stage, stage.spec.old_side, place.agent)}) {
    if (preparation == Preparation::kUnderWay) return kHostPrepares;
    if (preparation == Preparation::kNone) return kHostIsUnprepared;
    if (preparation != Preparation::kReady) return kPrepareFailed;
  }
  if (!stage.fresh.empty()) return kNeedsMoreDevices;
  if (stage.reserved_on.empty()) return kOnlyReruns;
  const DeviceFacts& device = hosts_.at(place.agent).devices.at(place.device);
  const bool do_all_want_another = std::ranges::all_of(stage.reruns, [&](const Rerun& rerun) {
    return HasFitterDevice(stage, rerun, FitnessFor(rerun, place.agent, device));
  });
  return do_all_want_another ? kOnlyReruns : kNeedsMoreDevices;
}

}  // namespace harrow::scheduler
