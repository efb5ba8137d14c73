#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/engine/agent_link.h"
#include "coordinator/engine/meters.h"
#include "coordinator/engine/timeouts.h"
#include "coordinator/judging/criteria.h"
#include "coordinator/planning/stage.h"
#include "coordinator/scheduler/scheduler.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/devices.h"

namespace harrow::engine {

// A stage whose tasks are in the scheduler, with all that it takes to assign one.
struct ActiveStage {
  JobId job = 0;
  absl::Duration job_timeout;
  std::string concurrency_group;
  bool has_max_failures = false;
  // By the steady clock: since when its tasks have waited for nothing but devices.
  absl::Time ready_at;
  planning::StageSetup setup;
  judging::Criteria criteria;
  // Those that its tasks have been measured against so far.
  std::map<StageId, planning::StageCode> old_sides;
  // Those of the old side's own tasks, while they wait to be decided by their first turns.
  std::optional<judging::Criteria> old_side_criteria;
  // It has taken its steps, and its tasks wait for another run.
  bool is_held_back = false;
  // Whether its geomeans have been looked at.
  bool has_sampled = false;
  // Whether its run is known to be marked as running.
  bool has_started = false;
  // While every device that fits it is quarantined.
  std::optional<absl::Time> stranded_since;
};

struct Session {
  std::shared_ptr<AgentLink> link;
  v1::Hello hello;
  // By the steady clock.
  absl::Time heard_at;
  // What the open transaction has for it. They go out together, which saves a packet and a wake-up for each task.
  std::weak_ptr<std::vector<v1::WorkResponse>> unsent;
  // As they are stored.
  Values idle_reasons;
};

// Its lease has ended, but its processes may not have.
struct StoppedAttempt {
  std::string agent;
  AttemptId id;
  std::string concurrency_group;
};

// What events work on: the open transaction, and the state in memory that goes with it. All of that state can be
// rebuilt from the database and the agents' Hellos, which is how both a restart and a failed commit recover. Code
// outside engine/ sees only a Transaction.
struct Live {
  Live(store::Database& database, const Timeouts& chosen, std::function<AttemptId()> new_attempt_id)
      : db(database), timeouts(chosen), scheduler(chosen.lease_timeout, chosen.ageing, std::move(new_attempt_id)) {}

  // Queues a message for after the commit. An agent that is away learns the same from its next Hello.
  void Send(const std::string& agent, v1::WorkResponse message) {
    const auto session = sessions.find(agent);
    if (session == sessions.end()) return;
    auto unsent = session->second.unsent.lock();
    if (!unsent) {
      session->second.unsent = unsent = std::make_shared<std::vector<v1::WorkResponse>>();
      after_commit.emplace_back([link = session->second.link, unsent] { link->Send(std::move(*unsent)); });
    }
    unsent->push_back(std::move(message));
  }

  store::Database& db;
  Timeouts timeouts;
  Names private_folders;
  // The calendar's time for records, and one that never jumps for leases.
  absl::Time now;
  absl::Time steady_now;

  scheduler::Scheduler scheduler;
  std::map<StageId, ActiveStage> stages;
  // Every job that has started and not ended. Without a timeout, its deadline is infinitely far.
  std::map<JobId, absl::Time> deadlines;
  std::map<std::string, Session> sessions;
  std::map<scheduler::Place, store::UnhealthyDevice> unhealthy;

  // Only those of jobs that have a group.
  std::vector<StoppedAttempt> stopped_attempts;
  // An agent has come, or a reusable run has ended. Once a batch is enough, when a thousand come at once.
  bool has_news_for_all_jobs = false;

  // By the steady clock.
  absl::Time idle_reasons_due_at = absl::InfinitePast();
  absl::Time online_spans_due_at = absl::InfinitePast();

  std::vector<std::function<void()>> after_commit;
  std::vector<JobId> admitted_jobs;
  std::vector<JobId> ended_jobs;
  Readings readings;
};

}  // namespace harrow::engine
