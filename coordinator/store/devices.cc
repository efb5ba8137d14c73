#include "coordinator/store/devices.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace harrow::store {

void PutUnhealthyDevice(Database& db, const UnhealthyDevice& d) {
  db.Execute(R"(REPLACE INTO ailing_devices (agent, device, state, reason, since, probe_at, failed_probes)
                SELECT name, ?2, ?3, ?4, ?5, ?6, ?7 FROM agents WHERE name = ?1)",
             d.agent, d.device, d.state, d.reason, d.since, d.probe_at, d.failed_probes);
}

void DeleteUnhealthyDevice(Database& db, const std::string& agent, const std::string& device) {
  db.Execute("DELETE FROM ailing_devices WHERE agent = ? AND device = ?", agent, device);
}

std::vector<UnhealthyDevice> UnhealthyDevices(Database& db) {
  std::vector<UnhealthyDevice> devices;
  Rows row = db.Query("SELECT agent, device, state, reason, since, probe_at, failed_probes FROM ailing_devices");
  while (row.Next()) {
    UnhealthyDevice& d = devices.emplace_back();
    row.ReadInto(d.agent, d.device, d.state, d.reason, d.since, d.probe_at, d.failed_probes);
  }
  return devices;
}

void PutStreak(Database& db, const std::string& agent, const std::string& device, const health::Streak& streak) {
  db.Execute(R"(REPLACE INTO streaks (agent, device, length, unexplained, witness, wait_after)
                SELECT name, ?2, ?3, ?4, ?5, ?6 FROM agents WHERE name = ?1)",
             agent, device, streak.length, fmt::format("[{}]", fmt::join(streak.unexplained, ",")), streak.witness,
             streak.wait_after);
}

std::optional<health::Streak> FindStreak(Database& db, const std::string& agent, const std::string& device) {
  Rows row = db.Query("SELECT length, witness, wait_after, unexplained FROM streaks WHERE agent = ? AND device = ?",
                      agent, device);
  if (!row.Next()) return std::nullopt;
  health::Streak streak;
  row.ReadInto(streak.length, streak.witness, streak.wait_after);
  streak.unexplained = db.Column<TaskId>("SELECT value FROM json_each(?)", row.Read<std::string>());
  return streak;
}

bool DeleteStreak(Database& db, const std::string& agent, const std::string& device) {
  return db.Execute("DELETE FROM streaks WHERE agent = ? AND device = ?", agent, device) > 0;
}

std::vector<std::pair<std::string, std::string>> DevicesWithStreaks(Database& db) {
  std::vector<std::pair<std::string, std::string>> devices;
  for (Rows row = db.Query("SELECT agent, device FROM streaks"); row.Next();) {
    auto& [agent, device] = devices.emplace_back();
    row.ReadInto(agent, device);
  }
  return devices;
}

std::optional<ProbeModel> FindProbeModel(Database& db, JobId job, StageId stage, const std::string& agent,
                                         const std::string& device) {
  Rows row = db.Query(R"(SELECT task, number, seconds, json_array_length(peers) AS width
                         FROM (SELECT * FROM attempts WHERE job = ?1 ORDER BY id DESC LIMIT 500)
                         WHERE stage = ?2 AND task IS NOT NULL AND kind IN ('task', 'probe') AND old_side IS NULL
                           AND outcome = 'pass'
                           AND NOT (agent = ?3 AND (device = ?4 OR ?4 IN (SELECT value FROM json_each(peers))))
                         ORDER BY width, number, seconds LIMIT 1)",
                      job, stage, agent, device);
  if (!row.Next()) return std::nullopt;
  ProbeModel model;
  row.ReadInto(model.task, model.number, model.seconds, model.peers);
  return model;
}

Names ProvenDevices(Database& db, JobId job, const std::string& agent) {
  return db.Column<std::string>(
      R"(WITH passed AS (SELECT device, peers FROM (SELECT * FROM attempts WHERE job = ?1 ORDER BY id DESC LIMIT 500)
                         WHERE agent = ?2 AND task IS NOT NULL AND kind NOT IN ('resolve', 'discover') AND outcome = 'pass')
         SELECT device FROM passed UNION SELECT value FROM passed, json_each(peers)
         EXCEPT SELECT device FROM streaks WHERE agent = ?2)",
      job, agent);
}

std::vector<TaskId> VoidFailures(Database& db, JobId job, StageId stage, const std::string& agent,
                                 const std::string& device, int max_devices) {
  // An attempt that could share its card may have been voided for that, and is not counted.
  std::vector<TaskId> tasks = db.Column<TaskId>(
      R"(UPDATE attempts AS a SET voided = 1
         WHERE job = ?1 AND stage = ?2 AND agent = ?3 AND (device = ?4 OR ?4 IN (SELECT value FROM json_each(a.peers)))
           AND kind = 'task' AND voided IS NULL AND NOT lost AND outcome IN ('fail', 'crash', 'timeout', 'error')
           AND (SELECT count(DISTINCT agent || '/' || device) FROM attempts
                WHERE task = a.task AND voided AND share IS NULL) < ?5
         RETURNING task)",
      job, stage, agent, device, max_devices);
  std::ranges::sort(tasks);
  tasks.erase(std::ranges::unique(tasks).begin(), tasks.end());
  return tasks;
}

void AbandonProbes(Database& db, absl::Time now) {
  db.Execute(R"(UPDATE attempts INDEXED BY open_attempts
                SET finished_at = ?, outcome = 'not_run', message = 'the coordinator restarted'
                WHERE finished_at IS NULL AND kind = 'probe')",
             now);
}

}  // namespace harrow::store
