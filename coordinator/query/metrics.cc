#include "coordinator/query/metrics.h"

#include <absl/time/clock.h>
#include <prometheus/gauge.h>
#include <prometheus/registry.h>
#include <prometheus/text_serializer.h>

#include <algorithm>
#include <map>
#include <set>

#include "common/program/version.h"
#include "coordinator/planning/stage.h"
#include "coordinator/query/agents.h"
#include "coordinator/store/durations.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/pools.h"
#include "coordinator/store/tasks.h"

namespace harrow::query {
namespace {

prometheus::Family<prometheus::Gauge>& Gauges(prometheus::Registry& registry, const char* name, const char* help) {
  return prometheus::BuildGauge().Name(name).Help(help).Register(registry);
}

prometheus::Family<prometheus::Gauge>& WaitingTasks(prometheus::Registry& registry) {
  return Gauges(registry, "harrow_tasks_waiting", "Tasks that wait for nothing but a device.");
}

void GaugeQueue(store::Database& db, prometheus::Registry& registry) {
  auto& jobs = Gauges(registry, "harrow_jobs", "Jobs that have not ended.");
  for (const v1::State state : {v1::STATE_QUEUED, v1::STATE_RUNNING}) jobs.Add({{"state", Word(state)}});
  prometheus::Gauge& oldest =
      Gauges(registry, "harrow_oldest_queued_job_seconds", "The age of the oldest job that has not started.").Add({});
  std::map<StageId, double> running;
  for (const store::OpenAttempt& attempt : store::OpenAttempts(db)) {
    running[attempt.stage] += attempt.task ? 1 : 0;
  }
  for (const JobId id : store::UnfinishedJobs(db)) {
    const store::JobRecord job = store::LoadJob(db, id);
    jobs.Add({{"state", Word(job.state)}}).Increment();
    if (!job.started_at) oldest.Set(std::max(oldest.Value(), absl::ToDoubleSeconds(absl::Now() - job.submitted_at)));
    if (store::JobAheadInGroup(db, job)) continue;
    for (int run = 0; run < job.plan.runs_size(); ++run) {
      if (IsFinal(job.runs[run].state) || !planning::HavePrerequisitesPassed(job, run)) continue;
      v1::Tally tally;
      double left = planning::TaskCount(job.plan.runs(run));
      for (const StageId stage : job.runs[run].stages) {
        store::AddTally(db, stage, tally);
        left -= running[stage];
      }
      WaitingTasks(registry).Add({{"arch", job.runs[run].arch}}).Increment(std::max(0.0, left - tally.finished()));
    }
  }
}

// An agent that takes no work has no idle device.
std::string UseOf(const v1::Agent& agent, const v1::Agent::DeviceStatus& status) {
  const bool is_resting = status.state() == v1::DEVICE_STATE_IDLE && agent.state() != v1::AGENT_STATE_ONLINE;
  return is_resting ? "unavailable" : Word(status.state());
}

void GaugeFleet(store::Database& db, prometheus::Registry& registry) {
  auto& agents = Gauges(registry, "harrow_agents", "Agents that have joined.");
  for (const v1::AgentState state :
       {v1::AGENT_STATE_ONLINE, v1::AGENT_STATE_OFFLINE, v1::AGENT_STATE_DRAINING, v1::AGENT_STATE_PAUSED}) {
    agents.Add({{"state", Word(state)}});
  }
  auto& devices = Gauges(registry, "harrow_devices", "Cards, tiles, partitions and CPU slots.");
  auto& attempts = Gauges(registry, "harrow_device_attempts",
                          "The attempts on each device, added up: more than the busy devices if cards are shared.");
  std::set<std::string> archs;
  v1::ListAgentsRequest request;
  do {
    const v1::ListAgentsResponse page = ListAgents(db, request);
    for (const v1::Agent& agent : page.agents()) {
      if (!agent.devices().empty()) agents.Add({{"state", Word(agent.state())}}).Increment();
      for (const v1::Agent::DeviceStatus& status : agent.devices()) {
        archs.insert(status.device().arch());
        devices.Add({{"arch", status.device().arch()}, {"state", UseOf(agent, status)}}).Increment();
        attempts.Add({{"arch", status.device().arch()}}).Increment(status.attempts_size());
      }
    }
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty());
  for (const std::string& arch : archs) {
    WaitingTasks(registry).Add({{"arch", arch}});
    for (const char* use : {"idle", "busy", "reserved", "occupied", "suspect", "quarantined", "unavailable"}) {
      devices.Add({{"arch", arch}, {"state", use}});
    }
  }
}

void GaugePools(store::Database& db, prometheus::Registry& registry) {
  auto& jobs = Gauges(registry, "harrow_pool_allocations", "A pool's Slurm jobs, waiting ones included.");
  auto& failures = Gauges(registry, "harrow_pool_failures", "A pool's failures since one of its agents got to work.");
  for (const store::PoolRecord& pool : store::Pools(db)) {
    jobs.Add({{"pool", pool.spec.name()}});
    failures.Add({{"pool", pool.spec.name()}}).Set(pool.failures);
  }
  for (const store::AllocationRecord& allocation : store::Allocations(db)) {
    jobs.Add({{"pool", allocation.pool}}).Increment();
  }
}

}  // namespace

std::string GaugesText(store::DataDirectory& data) {
  prometheus::Registry registry;
  Gauges(registry, "harrow_build_info", "Always 1.").Add({{"version", kVersion}}).Set(1);
  Gauges(registry, "harrow_disk_short", "1 while the disk is down to its reserve, and jobs are refused.")
      .Add({})
      .Set(data.reserve().Shortage() ? 1 : 0);
  data.Read([&](store::Database& db) {
    GaugeQueue(db, registry);
    GaugeFleet(db, registry);
    GaugePools(db, registry);
  });
  return prometheus::TextSerializer().Serialize(registry.Collect());
}

}  // namespace harrow::query
