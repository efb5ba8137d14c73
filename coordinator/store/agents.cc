#include "coordinator/store/agents.h"

namespace harrow::store {

void AddAgent(Database& db, const std::string& name, absl::Time now) {
  db.Execute("INSERT OR IGNORE INTO agents (name, since) VALUES (?, ?)", name, now);
}

bool DeleteAgent(Database& db, const std::string& name) {
  return db.Execute("DELETE FROM agents WHERE name = ?", name) > 0;
}

Names AgentNames(Database& db, JobId job) {
  return db.Column<std::string>("SELECT name FROM agents UNION SELECT agent FROM versions WHERE job = ?", job);
}

void SetAgentOnline(Database& db, const std::string& name, v1::Hello hello, absl::Time now) {
  hello.clear_held();
  db.Execute("UPDATE agents SET hello = ?, online = 1, since = ? WHERE name = ?", hello, now, name);
}

void SetAgentOffline(Database& db, const std::string& name, absl::Time now) {
  db.Execute("UPDATE agents SET online = 0, since = ? WHERE name = ? AND online", now, name);
}

void SetAllAgentsOffline(Database& db, absl::Time now) {
  db.Execute("UPDATE agents SET online = 0, since = ? WHERE online", now);
}

std::vector<AgentRecord> Agents(Database& db, const std::string& after, int limit) {
  std::vector<AgentRecord> agents;
  Rows row =
      db.Query("SELECT name, hello, online, since FROM agents WHERE name > ? ORDER BY name LIMIT ?", after, limit);
  while (row.Next()) {
    AgentRecord& agent = agents.emplace_back();
    row.ReadInto(agent.name, agent.hello, agent.online, agent.since);
  }
  return agents;
}

}  // namespace harrow::store
