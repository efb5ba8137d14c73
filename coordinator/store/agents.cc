#include "coordinator/store/agents.h"

#include "common/base/error.h"

namespace harrow::store {
namespace {

constexpr const char* kSelectAgents =
    "SELECT name, hello, online, since, drain_reason, pause_reason, occupied_devices, idle_reasons, labels, "
    "reservations FROM agents";

std::vector<AgentRecord> ReadAgents(Rows row) {
  std::vector<AgentRecord> agents;
  while (row.Next()) {
    AgentRecord& a = agents.emplace_back();
    row.ReadInto(a.name, a.hello, a.online, a.since, a.drain_reason, a.pause_reason, a.occupied_devices, a.idle_reasons,
                 a.admin_labels);
    for (const auto& [device, task] : row.Read<Values>()) a.reservations[device] = std::stoll(task);
    for (const auto& [label, value] : a.admin_labels) {
      (*a.hello.mutable_labels())[label] = value;
      if (value.empty()) a.hello.mutable_labels()->erase(label);
    }
  }
  return agents;
}

}  // namespace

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
  db.Execute("UPDATE agents SET hello = ?, online = 1, since = ?, idle_reasons = NULL WHERE name = ?", hello, now,
             name);
}

void SetAgentOffline(Database& db, const std::string& name, absl::Time now) {
  db.Execute("UPDATE agents SET online = 0, since = ? WHERE name = ? AND online", now, name);
}

void SetAllAgentsOffline(Database& db, absl::Time now) {
  db.Execute("UPDATE agents SET online = 0, since = ?, reservations = NULL WHERE online", now);
}

void SetDrainReason(Database& db, const std::string& name, const std::string& reason) {
  db.Execute("UPDATE agents SET drain_reason = ? WHERE name = ?", reason, name);
}

void SetCondition(Database& db, const std::string& name, const v1::Condition& condition) {
  db.Execute("UPDATE agents SET pause_reason = ?, occupied_devices = ? WHERE name = ?", condition.pause_reason(),
             Sorted(condition.occupied_devices()), name);
}

void SetReservations(Database& db, const std::string& name, const std::map<std::string, TaskId>& tasks) {
  Values stored;
  for (const auto& [device, task] : tasks) stored[device] = std::to_string(task);
  db.Execute("UPDATE agents SET reservations = ? WHERE name = ?", stored, name);
}

void SetIdleReasons(Database& db, const std::string& name, const Values& reasons) {
  db.Execute("UPDATE agents SET idle_reasons = ? WHERE name = ?", reasons, name);
}

void SetAdminLabels(Database& db, const std::string& name, const Values& labels) {
  db.Execute("UPDATE agents SET labels = ? WHERE name = ?", labels, name);
}

AgentRecord LoadAgent(Database& db, const std::string& name) {
  std::vector<AgentRecord> found = ReadAgents(db.Query(fmt::format("{} WHERE name = ?", kSelectAgents), name));
  if (found.empty()) throw NotFound("{}", UnknownName("agent", name, AgentNames(db)));
  return std::move(found.front());
}

std::vector<AgentRecord> Agents(Database& db, const std::string& after, int limit) {
  return ReadAgents(db.Query(fmt::format("{} WHERE name > ? ORDER BY name LIMIT ?", kSelectAgents), after, limit));
}

}  // namespace harrow::store
