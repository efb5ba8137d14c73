#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/types.pb.h"

namespace harrow::simulation {

// An agent and one of its devices.
using Place = std::pair<std::string, std::string>;

// What is on the coordinator's disk. It is read with SQL of its own, so that a fault in store/ cannot hide itself.
struct Ledger {
  struct Attempt {
    std::string agent;
    std::string instance;
    Names devices;
    // Absent if it has them to itself.
    std::optional<v1::Resources> share;
    bool is_probe = false;
    // Absent for a prepare or a probe.
    std::optional<TaskId> task;
    // Empty while it runs.
    std::string outcome;
    std::string message;
    bool is_transient = false;
    bool is_voided = false;
  };
  struct Task {
    JobId job = 0;
    std::string model;
    // Empty until it ends.
    std::string outcome;
    std::string verdict;
    AttemptId attempt;
    bool is_run_open = false;
  };

  static Ledger Read(store::Database& db);

  std::map<AttemptId, Attempt> attempts;
  std::map<TaskId, Task> tasks;
  // The final states of those that have ended.
  std::map<JobId, std::string> ended_jobs;
  std::set<Place> quarantined;
};

// Whether the counts and the history, which are kept as tasks end, say what the tasks themselves say.
bool DoTalliesAgree(store::Database& db);

}  // namespace harrow::simulation
