#include "coordinator/store/footprints.h"

namespace harrow::store {

std::optional<KnownFootprint> FindFootprint(Database& db, const SeriesKey& key, const std::string& arch) {
  Rows row = db.Query("SELECT footprint, is_stale FROM footprints WHERE (suite, model, variant, arch) = (?, ?, ?, ?)",
                      key.suite, key.model, key.variant, arch);
  if (!row.Next()) return std::nullopt;
  KnownFootprint known;
  row.ReadInto(known.taken, known.is_stale);
  return known;
}

void PutFootprint(Database& db, const SeriesKey& key, const std::string& arch, JobId job, const KnownFootprint& known) {
  db.Execute(
      "REPLACE INTO footprints (suite, model, variant, arch, job, footprint, is_stale) VALUES (?, ?, ?, ?, ?, ?, ?)",
      key.suite, key.model, key.variant, arch, job, known.taken, known.is_stale);
}

bool LastReportedAny(Database& db, const SeriesKey& key, const Names& metrics) {
  return db
      .Find<bool>(R"(SELECT 1 FROM cases c, json_each(nullif(c.metrics, '')) m
                     WHERE c.attempt = (SELECT attempt FROM history WHERE (suite, model, variant) = (?, ?, ?)
                                        ORDER BY dated DESC, task DESC)
                       AND m.key IN (SELECT value FROM json_each(?)))",
                  key.suite, key.model, key.variant, metrics)
      .has_value();
}

bool HasReportedAny(Database& db, TaskId task, const Names& metrics) {
  return db
      .Find<bool>(R"(SELECT 1 FROM attempts a JOIN cases c ON c.attempt = a.id, json_each(nullif(c.metrics, '')) m
                     WHERE a.task = ? AND m.key IN (SELECT value FROM json_each(?)))",
                  task, metrics)
      .has_value();
}

}  // namespace harrow::store
