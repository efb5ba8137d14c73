#include "coordinator/engine/probes.h"

#include "coordinator/engine/attempts.h"
#include "coordinator/scheduler/work.h"

namespace harrow::engine {
namespace {

// Between two searches for a model to probe with.
constexpr absl::Duration kSearchInterval = absl::Milliseconds(200);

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

void StartProbes(Live& live) {
  for (auto& [place, device] : live.unhealthy) {
    if (device.probe_at && *device.probe_at <= live.now) StartProbe(live, device, 0);
  }
}

}  // namespace harrow::engine
