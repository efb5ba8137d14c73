#include "coordinator/engine/fleet_status.h"

#include <fmt/core.h>

#include "coordinator/store/agents.h"
#include "coordinator/store/overview/usage.h"

namespace harrow::engine {
namespace {

constexpr absl::Duration kIdleReasonsInterval = absl::Seconds(1);
constexpr absl::Duration kOnlineSpansInterval = absl::Minutes(1);

std::string Explain(const scheduler::Idleness& idleness) {
  const auto about_job = [&](fmt::format_string<const JobId&> text) { return fmt::format(text, idleness.job); };
  switch (idleness.cause) {
    using enum scheduler::Idleness::Cause;
    case kHostIsTaken: return "a task that has brought down hosts before has this one to itself";
    case kAwaitsOpinion:
      return "it failed several tasks in a row, and waits to see whether another device fails one too";
    case kTooSmall: return about_job("job {}'s tasks need more devices or card memory than its host has");
    case kHostCloses: return about_job("job {}'s tasks would not end before its host's time does");
    case kHostPrepares: return about_job("its host is preparing for job {}");
    case kHostIsUnprepared: return about_job("its host lacks job {}'s environment, and is not to build it for now");
    case kPrepareFailed: return about_job("job {}'s prepare did not pass on its host");
    case kOnlyReruns: return about_job("job {}'s reruns wait for another device");
    case kNeedsMoreDevices: break;
  }
  return about_job("job {}'s tasks wait for more devices to come free");
}

void StoreIdleReasons(Live& live) {
  std::map<std::string, Values> reasons;
  for (const auto& [place, idleness] : live.scheduler.WhyIdle(live.steady_now)) {
    reasons[place.agent][place.device] = Explain(idleness);
  }
  for (auto& [agent, session] : live.sessions) {
    if (session.idle_reasons == reasons[agent]) continue;
    session.idle_reasons = std::move(reasons[agent]);
    store::SetIdleReasons(live.db, agent, session.idle_reasons);
  }
}

}  // namespace

void StoreFleetStatus(Live& live) {
  const auto is_due = [&](absl::Time& due_at, absl::Duration interval) {
    if (live.steady_now < due_at) return false;
    due_at = live.steady_now + interval;
    return true;
  };
  if (is_due(live.idle_reasons_due_at, kIdleReasonsInterval) || !live.ended_jobs.empty()) StoreIdleReasons(live);
  if (is_due(live.online_spans_due_at, kOnlineSpansInterval)) store::ExtendOnlineSpans(live.db, live.now);
}

}  // namespace harrow::engine
