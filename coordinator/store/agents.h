#pragma once

#include <map>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::store {

struct AgentRecord {
  std::string name;
  // Empty until it has connected once. Its labels have those of the admins laid over them.
  v1::Hello hello;
  bool online = false;
  absl::Time since;
  // Each is empty unless it is draining, or paused.
  std::string drain_reason;
  std::string pause_reason;
  // By id: why each gets no work for now.
  Values occupied_devices;
  // By id: why each takes none of the work that waits.
  Values idle_reasons;
  // An empty value takes a label away.
  Values admin_labels;
  // By id: the task that each is kept for.
  std::map<std::string, TaskId> reservations;
};

// Does nothing if the name is known.
void AddAgent(Database& db, const std::string& name, absl::Time now);
// Returns whether there was one.
bool DeleteAgent(Database& db, const std::string& name);
void SetAgentOnline(Database& db, const std::string& name, v1::Hello hello, absl::Time now);
void SetAgentOffline(Database& db, const std::string& name, absl::Time now);
void SetAllAgentsOffline(Database& db, absl::Time now);

void SetDrainReason(Database& db, const std::string& name, const std::string& reason);
void SetCondition(Database& db, const std::string& name, const v1::Condition& condition);
void SetReservations(Database& db, const std::string& name, const std::map<std::string, TaskId>& tasks);
void SetIdleReasons(Database& db, const std::string& name, const Values& reasons);
void SetAdminLabels(Database& db, const std::string& name, const Values& labels);

// Throws NotFound, with the nearest name.
AgentRecord LoadAgent(Database& db, const std::string& name);
// Also those that have been removed since they worked for this job.
Names AgentNames(Database& db, JobId job = 0);

// By name, from the first after `after`. A negative limit means all.
std::vector<AgentRecord> Agents(Database& db, const std::string& after = "", int limit = -1);

}  // namespace harrow::store
