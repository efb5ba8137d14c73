#include "coordinator/engine/probes.h"

#include <algorithm>

#include "coordinator/engine/attempts.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/tasks.h"

namespace harrow::engine {
namespace {

// Between two searches for a model to probe with.
constexpr absl::Duration kSearchInterval = absl::Milliseconds(200);

bool HasStrandedWork(const Live& live, const scheduler::Place& place) {
  return std::ranges::any_of(live.stages, [&](const auto& entry) {
    return entry.second.stranded_since && live.scheduler.Fits(entry.first, place) &&
           live.scheduler.IsStranded(entry.first);
  });
}

}  // namespace

void StartProbe(Live& live, store::UnhealthyDevice& device, StageId in_question) {
  const scheduler::Place place = {device.agent, device.device};
  if (!live.scheduler.CanProbe(place)) return;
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
    return std::tuple(model.peers, stage != in_question, model.number, model.seconds, stage);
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
  // Beside cards that have just passed, a failure is this one's.
  const Names proven =
      best->peers == 0 ? Names() : store::ProvenDevices(live.db, live.stages.at(probe.stage).job, place.agent);
  const scheduler::Size size = scheduler::Size::From(store::AsQueued(live.db, best->task).size);
  const std::optional<Names> peers = live.scheduler.PeersForProbe(probe.stage, place, size, proven, live.steady_now);
  if (!peers) return;
  probe.peers = *peers;
  probe.task = best->task;
  StartAttempt(live, live.scheduler.GrantProbe(probe, live.steady_now), best->number);
}

DeviceDecisions StartProbes(Live& live) {
  DeviceDecisions decisions;
  for (auto& [place, device] : live.unhealthy) {
    if (!device.probe_at || *device.probe_at > live.now) continue;
    StartProbe(live, device, 0);
    // It is still free if no probe could be found.
    if (live.scheduler.CanProbe(place) && HasStrandedWork(live, place)) {
      decisions.push_back({DeviceDecision::Action::kBeginProbation, place});
    }
  }
  return decisions;
}

}  // namespace harrow::engine
