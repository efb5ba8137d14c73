#pragma once

#include <string>
#include <vector>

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
void SetAgentOnline(Database& db, const std::string& name, v1::Hello hello, absl::Time now);
void SetAgentOffline(Database& db, const std::string& name, absl::Time now);
void SetAllAgentsOffline(Database& db, absl::Time now);

// By name, from the first after `after`. A negative limit means all.
std::vector<AgentRecord> Agents(Database& db, const std::string& after = "", int limit = -1);

}  // namespace harrow::store
