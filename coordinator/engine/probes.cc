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

// Beside cards that have just passed, a failure is the probed one's. For want of those, any that are not out will do.
bool FindPeers(Live& live, const store::ProbeModel& model, scheduler::Lease& probe) {
  const std::string& agent = probe.place.agent;
  Names eligible = model.peers == 0 ? Names() : store::ProvenDevices(live.db, live.stages.at(probe.stage).job, agent);
  std::erase_if(eligible, [&](const std::string& id) { return live.unhealthy.contains({agent, id}); });
  probe.is_joint = eligible.size() < model.peers;
  if (probe.is_joint) {
    for (const v1::Device& device : live.sessions.at(agent).hello.devices()) eligible.push_back(device.id());
  }
  const scheduler::Size size = scheduler::Size::From(store::AsQueued(live.db, model.task).size);
  const std::optional<Names> peers =
      live.scheduler.PeersForProbe(probe.stage, probe.place, size, eligible, live.steady_now);
  probe.peers = peers.value_or(Names());
  return peers.has_value();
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
  if (!FindPeers(live, *best, probe)) {
    // Peers that are only busy must not be missed in the moment when they are free.
    if (probe.is_joint) device.probe_at = live.now + kSearchInterval;
    return;
  }
  probe.task = best->task;
  StartAttempt(live, live.scheduler.GrantProbe(probe, live.steady_now), best->number);
}

DeviceDecisions StartProbes(Live& live) {
  DeviceDecisions decisions;
  for (auto& [place, device] : live.unhealthy) {
    if (!device.probe_at || *device.probe_at > live.now) continue;
    StartProbe(live, device, 0);
    // It is still free if no probe could be found.
    if (device.state == v1::DEVICE_STATE_QUARANTINED && live.scheduler.CanProbe(place) &&
        HasStrandedWork(live, place)) {
      decisions.push_back({DeviceDecision::Action::kBeginProbation, place});
    }
  }
  return decisions;
}

}  // namespace harrow::engine
