#include "coordinator/store/overview/usage.h"

namespace harrow::store {

void OpenOnlineSpans(Database& db, const std::string& agent, const v1::Hello& hello, absl::Time now) {
  std::map<std::string, int> counts;
  for (const v1::Device& device : hello.devices()) ++counts[device.name()];
  for (const auto& [card_model, devices] : counts) {
    db.Execute("INSERT INTO online_spans VALUES (?1, ?2, ?3, ?4, ?4, 1)", agent, card_model, devices, now);
  }
}

void CloseOnlineSpans(Database& db, const std::string& agent, absl::Time now) {
  db.Execute("UPDATE online_spans SET seen_at = ?, is_open = 0 WHERE is_open AND agent = ?", now, agent);
}

void ExtendOnlineSpans(Database& db, absl::Time now) {
  db.Execute("UPDATE online_spans SET seen_at = ? WHERE is_open", now);
}

void CloseAbandonedSpans(Database& db) { db.Execute("UPDATE online_spans SET is_open = 0 WHERE is_open"); }

std::optional<absl::Time> StartOfOnlineSpans(Database& db) {
  return db.Find<absl::Time>("SELECT started_at FROM online_spans ORDER BY rowid");
}

std::map<std::string, double> OnlineSeconds(Database& db, const Period& period) {
  std::map<std::string, double> seconds;
  Rows row =
      db.Query(R"(SELECT card_model, sum(devices * max(0, min(iif(is_open, ?2, seen_at), ?2) - max(started_at, ?1)))
                         FROM online_spans WHERE started_at < ?2 AND (is_open OR seen_at > ?1) GROUP BY 1)",
               period.start, period.end);
  while (row.Next()) {
    double& of_model = seconds[row.Read<std::string>()];
    of_model = row.Read<double>() / 1000;
  }
  return seconds;
}

std::vector<JobId> JobsInPeriod(Database& db, const Period& period) {
  // An import ends when it was submitted.
  return db.Column<JobId>(
      "SELECT id FROM jobs WHERE submitted_at < ?2 AND (finished_at IS NULL OR finished_at > max(?1, submitted_at))",
      period.start, period.end);
}

void ForEachDeviceUse(Database& db, JobId job, absl::Time now, absl::FunctionRef<void(const DeviceUse&)> visit) {
  // A wide attempt's card model starts with "2 x ".
  Rows row =
      db.Query(R"(SELECT agent, device, iif(peers IS NULL, card_model, substr(card_model, instr(card_model, 'x') + 2)),
                                coalesce(finished_at - CAST(seconds * 1000 AS INTEGER), started_at),
                                coalesce(finished_at, ?), started_at, stage, peers
                         FROM attempts WHERE job = ? AND stage IS NOT NULL AND agent != '' AND batches IS NULL ORDER BY id)",
               now, job);
  DeviceUse use;
  for (Names peers; row.Next();) {
    row.ReadInto(use.agent, use.device, use.card_model, use.period.start, use.period.end, use.lease.start, use.stage,
                 peers);
    use.lease.end = use.period.end;
    visit(use);
    for (const std::string& peer : peers) {
      use.device = peer;
      visit(use);
    }
  }
}

}  // namespace harrow::store
