#include "coordinator/store/attempts.h"

#include "coordinator/store/cases/cases.h"

namespace harrow::store {
namespace {

template <typename... Args>
std::vector<AttemptRecord> AttemptsWhere(Database& db, const std::string& condition, const Args&... args) {
  std::vector<AttemptRecord> attempts;
  Rows row = db.Query(
      R"(SELECT id, lease, job, stage, kind, task, number, agent, instance, device, started_at, outcome, transient,
                lost, withdrawn, voided, message, iif(asked_to_try_again, finished_at, NULL), old_side,
                paired_task, follows, peers, share, footprint, batches, chosen_cases
         FROM attempts WHERE )" +
          condition + " ORDER BY id",
      args...);
  while (row.Next()) {
    AttemptRecord& a = attempts.emplace_back();
    row.ReadInto(a.row, a.id, a.job, a.stage, a.kind, a.task, a.number, a.agent, a.instance, a.device, a.started_at,
                 a.outcome, a.transient, a.is_lost, a.is_withdrawn, a.is_voided, a.message, a.asked_to_try_again_at,
                 a.old_side, a.paired_task, a.follows, a.peers, a.share, a.footprint, a.batches, a.chosen_cases);
  }
  return attempts;
}

std::optional<Names> NullIfEmpty(const Names& names) { return names.empty() ? std::nullopt : std::optional(names); }

}  // namespace

std::string AttemptRecord::Where() const {
  std::string where = agent + '/' + device;
  for (const std::string& peer : peers) where += '+' + peer;
  return where;
}

int64_t InsertAttempt(Database& db, const AttemptRecord& attempt, const AttemptContext& context) {
  const bool is_wide = !attempt.peers.empty();
  const int64_t row = db.Insert(
      R"(INSERT INTO attempts (lease, job, stage, kind, task, number, reason, environment, agent, instance, labels, device,
                               arch, card_model, device_facts, started_at, old_side, paired_task, follows, peers,
                               peer_facts, share, batches, chosen_cases)
         VALUES (?, nullif(?, 0), nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, 0), ?, ?, ?, ?, ?, ?, ?))",
      attempt.id, attempt.job, attempt.stage, attempt.kind, attempt.task, attempt.number, context.reason,
      context.environment, attempt.agent, attempt.instance, context.labels, attempt.device, context.device.arch(),
      context.CardModel(), context.device, attempt.started_at, attempt.old_side, attempt.paired_task, attempt.follows,
      NullIfEmpty(attempt.peers), is_wide ? std::optional(context.peers) : std::nullopt, attempt.share,
      NullIfEmpty(attempt.batches), NullIfEmpty(attempt.chosen_cases));
  if (attempt.kind == v1::ATTEMPT_KIND_PROBE || attempt.kind == v1::ATTEMPT_KIND_OLD_SIDE) return row;
  db.Execute("UPDATE tasks SET attempts = attempts + 1, attempt = ? WHERE id = ?", row, attempt.task);
  if (!attempt.agent.empty()) RecordVersion(db, attempt.job, attempt.agent, "driver", context.device.driver_version());
  return row;
}

void FinishAttempt(Database& db, const AttemptRecord& attempt, const v1::Report& report, absl::Time now) {
  DeleteCasesFrom(db, attempt.row, report.first_case());
  PutCases(db, attempt.row, report.first_case(), report.cases());
  for (const v1::Artifact& artifact : report.artifacts()) {
    db.Execute(
        "INSERT OR IGNORE INTO artifacts (attempt, path, digest, size, executable, withheld) VALUES (?, ?, ?, ?, ?, ?)",
        attempt.row, artifact.path(), artifact.digest(), artifact.size(), artifact.executable(), artifact.withheld());
  }
  db.Execute(
      R"(UPDATE attempts SET finished_at = ?, outcome = ?, transient = ?, lost = ?, withdrawn = ?, message = ?,
                             seconds = ?, asked_to_try_again = ?, outputs = ?, footprint = ?
         WHERE id = ?)",
      now, report.outcome(), report.transient(), report.transient() && report.lost_with_host(), attempt.is_withdrawn,
      report.message(), report.seconds(), report.transient() && report.asked_to_try_again(),
      report.outputs().empty() ? std::nullopt : std::optional(Sorted(report.outputs())),
      report.has_footprint() ? std::optional(report.footprint()) : std::nullopt, attempt.row);
}

void VoidAttempt(Database& db, int64_t attempt) { db.Execute("UPDATE attempts SET voided = 1 WHERE id = ?", attempt); }

std::optional<AttemptRecord> FindAttempt(Database& db, const AttemptId& id) {
  std::vector<AttemptRecord> found = AttemptsWhere(db, "lease = ?", id);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

double SecondsOf(Database& db, int64_t attempt) {
  return db.Find<double>("SELECT seconds FROM attempts WHERE id = ?", attempt).value_or(0);
}

Values OutputsOfAttempt(Database& db, int64_t attempt) {
  return db.Find<Values>("SELECT outputs FROM attempts WHERE id = ?", attempt).value_or(Values());
}

bool IsImported(Database& db, int64_t attempt) {
  return db.Find<bool>("SELECT agent = '' FROM attempts WHERE id = ?", attempt).value_or(false);
}

AttemptContext ContextOf(Database& db, int64_t attempt) {
  AttemptContext context;
  Rows row =
      db.Query("SELECT reason, environment, labels, device_facts, peer_facts FROM attempts WHERE id = ?", attempt);
  if (row.Next()) row.ReadInto(context.reason, context.environment, context.labels, context.device, context.peers);
  return context;
}

std::vector<AttemptRecord> AttemptsOf(Database& db, TaskId task) {
  return AttemptsWhere(db, "task = ? AND kind != 'probe' AND kind != 'old_side'", task);
}

std::vector<AttemptRecord> TurnsOf(Database& db, TaskId task) {
  return AttemptsWhere(db, "(task = ?1 AND kind != 'probe' AND kind != 'old_side') OR paired_task = ?1", task);
}

std::vector<StageId> OldSidesOf(Database& db, JobId job, StageId stage) {
  return db.Column<StageId>("SELECT DISTINCT old_side FROM attempts WHERE job = ? AND stage = ? AND old_side != stage",
                            job, stage);
}

std::vector<AttemptRecord> TaskAttemptsOf(Database& db, JobId job) {
  return AttemptsWhere(db, "job = ? AND kind = 'task'", job);
}

std::vector<AttemptRecord> PreparesOf(Database& db, JobId job, const std::string& environment) {
  return AttemptsWhere(db, "kind = 'prepare' AND job = ? AND environment = ?", job, environment);
}

std::optional<AttemptRecord> LatestAttemptOf(Database& db, JobId job, RunId run) {
  std::vector<AttemptRecord> found =
      AttemptsWhere(db,
                    R"(id = (SELECT a.id FROM attempts a CROSS JOIN stages s ON s.id = a.stage
               WHERE a.job = ? AND s.run = ? AND a.kind != 'probe' ORDER BY a.id DESC))",
                    job, run);
  return found.empty() ? std::nullopt : std::optional(std::move(found.front()));
}

void RecordVersion(Database& db, JobId job, const std::string& agent, const std::string& component,
                   const std::string& version) {
  db.Execute("INSERT OR IGNORE INTO versions (job, agent, component, version) VALUES (?, ?, ?, ?)", job, agent,
             component, version);
}

std::map<std::string, std::set<std::string>> PackageVersions(Database& db, JobId job, const std::string& suite) {
  std::map<std::string, std::set<std::string>> versions;
  Rows row = db.Query(
      "SELECT substr(component, length(?2) + 1), version FROM versions WHERE job = ?1 AND instr(component, ?2) = 1",
      job, suite + '/');
  while (row.Next()) {
    std::set<std::string>& of_package = versions[row.Read<std::string>()];
    of_package.insert(row.Read<std::string>());
  }
  return versions;
}

std::optional<std::string> FindVersion(Database& db, JobId job, const std::string& component) {
  return db.Find<std::string>("SELECT version FROM versions WHERE job = ? AND component = ?", job, component);
}

}  // namespace harrow::store
