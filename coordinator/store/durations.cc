#include "coordinator/store/durations.h"

#include <algorithm>

namespace harrow::store {

Names VariantsInHistory(Database& db, const std::string& suite, const std::string& model) {
  // A seek for each variant, where DISTINCT would read the model's whole past.
  Names variants;
  std::optional<std::string> next =
      db.Find<std::string>("SELECT variant FROM history WHERE suite = ? AND model = ? ORDER BY variant", suite, model);
  while (next) {
    next = db.Find<std::string>("SELECT variant FROM history WHERE suite = ? AND model = ? AND variant > ? ORDER BY 1",
                                suite, model, variants.emplace_back(*next));
  }
  return variants;
}

bool HasHistory(Database& db, const std::string& suite) {
  return db.Find<bool>("SELECT 1 FROM history WHERE suite = ?", suite).has_value();
}

std::vector<double> RecentSeconds(Database& db, const SeriesKey& key, const std::string& arch, size_t count) {
  std::vector<double> here;
  std::vector<double> elsewhere;
  std::vector<double> failures;
  // Of the failures here since the last result that was none.
  double longest_failure = 0;
  Rows row = db.Query(R"(SELECT iif(outcome IN ('error', 'not_run'), 0, seconds), arch IN ('', ?),
                                verdict = 'new_failure' AND outcome IN ('fail', 'crash')
                         FROM history WHERE (suite, model, variant) = (?, ?, ?)
                         ORDER BY dated DESC, task DESC LIMIT 100)",
                      arch, key.suite, key.model, key.variant);
  while (here.size() < count && row.Next()) {
    const auto seconds = row.Read<double>();
    const auto is_here = row.Read<bool>();
    const auto is_failure = row.Read<bool>();
    if (seconds <= 0) continue;
    if (is_failure) {
      failures.push_back(seconds);
      if (is_here && here.empty()) longest_failure = std::max(longest_failure, seconds);
    } else {
      (is_here ? here : elsewhere).push_back(seconds);
    }
  }
  std::vector<double> recent = here.empty() ? elsewhere : here;
  if (recent.empty()) {
    recent = failures;
  } else if (longest_failure > recent.front()) {
    recent.insert(recent.begin(), longest_failure);
  }
  recent.resize(std::min(count, recent.size()));
  return recent;
}

std::optional<double> SecondsOfUnestimated(Database& db, StageId stage) {
  return db
      .Find<std::optional<double>>(
          R"(SELECT avg(a.seconds)
             FROM (SELECT attempt FROM tasks WHERE stage = ? AND expected_seconds IS NULL AND kind IS NULL
                   ORDER BY id LIMIT 500) t
             CROSS JOIN attempts a ON a.id = t.attempt WHERE a.outcome NOT IN ('error', 'not_run'))",
          stage)
      .value_or(std::nullopt);
}

std::optional<double> SecondsToPrepare(Database& db, const std::string& suite, const std::string& arch) {
  // One that found its environment started no process, and so took no time.
  return db.Find<double>(R"(SELECT a.seconds
                            FROM (SELECT id FROM attempts INDEXED BY prepare_attempts WHERE kind = 'prepare'
                                  ORDER BY job DESC LIMIT 5000) recent
                            CROSS JOIN attempts a ON a.id = recent.id CROSS JOIN stages s ON s.id = a.stage
                            WHERE s.suite = ? AND a.arch = ? AND a.outcome = 'pass' AND a.seconds > 0)",
                         suite, arch);
}

std::set<std::string> AgentsThatPrepared(Database& db, const std::string& environment) {
  const Names agents = db.Column<std::string>(
      "SELECT DISTINCT agent FROM attempts WHERE kind = 'prepare' AND outcome = 'pass' AND environment = ?",
      environment);
  return {agents.begin(), agents.end()};
}

std::vector<OpenAttempt> OpenAttempts(Database& db) {
  std::vector<OpenAttempt> attempts;
  Rows row = db.Query(R"(SELECT a.lease, a.job, a.stage, a.agent, a.device, a.started_at, a.task, t.expected_seconds,
                                a.peers, a.share
                         FROM attempts a INDEXED BY open_attempts LEFT JOIN tasks t ON t.id = a.task
                         WHERE a.finished_at IS NULL AND a.kind != 'probe')");
  while (row.Next()) {
    OpenAttempt& o = attempts.emplace_back();
    row.ReadInto(o.attempt, o.job, o.stage, o.agent, o.device, o.started_at, o.task, o.expected_seconds, o.peers,
                 o.share);
  }
  return attempts;
}

void ForEachEndedAttempt(Database& db, JobId job, const std::function<void(const EndedAttempt&)>& visit) {
  Rows row = db.Query(R"(SELECT stage, agent, device, started_at, finished_at, seconds, peers, share IS NOT NULL
                         FROM attempts WHERE job = ? AND finished_at IS NOT NULL AND agent != '' AND batches IS NULL
                         ORDER BY id)",
                      job);
  for (EndedAttempt s; row.Next(); visit(s)) {
    row.ReadInto(s.stage, s.agent, s.device, s.started_at, s.finished_at, s.seconds, s.peers, s.may_share);
  }
}

std::vector<std::pair<double, double>> EstimatesAndTimes(Database& db, JobId job, StageId stage) {
  std::vector<std::pair<double, double>> samples;
  Rows row = db.Query(R"(SELECT t.expected_seconds, a.seconds
                         FROM attempts a INDEXED BY attempts_by_job CROSS JOIN tasks t ON t.id = a.task
                         WHERE a.job = ? AND a.stage = ? AND a.number = 1
                           AND (a.outcome = 'pass' OR a.seconds > t.expected_seconds) AND a.batches IS NULL AND t.expected_seconds > 0
                         ORDER BY a.id DESC LIMIT 100)",
                      job, stage);
  while (row.Next()) {
    auto& [expected, seconds] = samples.emplace_back();
    row.ReadInto(expected, seconds);
  }
  return samples;
}

}  // namespace harrow::store
