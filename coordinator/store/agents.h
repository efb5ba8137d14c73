#pragma once

#include <string>
#include <vector>

#include "common/ids.h"
#include "coordinator/store/database.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::store {

struct AgentRecord {
  std::string name;
  // Empty until it has connected once.
  v1::Hello hello;
  bool online = false;
  absl::Time since;
};

// Does nothing if the name is known.
void AddAgent(Database& db, const std::string& name, absl::Time now);
// Returns whether there was one.
bool DeleteAgent(Database& db, const std::string& name);
void SetAgentOnline(Database& db, const std::string& name, v1::Hello hello, absl::Time now);
void SetAgentOffline(Database& db, const std::string& name, absl::Time now);
void SetAllAgentsOffline(Database& db, absl::Time now);

// Also those that have been removed since they worked for this job.
Names AgentNames(Database& db, JobId job = 0);

// By name, from the first after `after`. A negative limit means all.
std::vector<AgentRecord> Agents(Database& db, const std::string& after = "", int limit = -1);

}  // namespace harrow::store
