#include "coordinator/store/cases/cases.h"

#include "coordinator/store/sql/json.h"
#include "harrow/storage/v1/plan.pb.h"

namespace harrow::store {
namespace {

// Nearly every row keeps this verdict, so storing it at once spares the engine a second write of each.
std::optional<std::string_view> UsualVerdict(v1::Outcome outcome) {
  if (outcome == v1::OUTCOME_PASS) return "ok";
  return outcome == v1::OUTCOME_SKIP ? std::optional("skipped") : std::nullopt;
}

v1::Case ReadCase(Rows& row) {
  v1::Case found;
  row.ReadInto(*found.mutable_name(), *found.mutable_status(), *found.mutable_message());
  found.set_outcome(row.Read<v1::Outcome>());
  const Metrics metrics = MetricsFromJson(row.Read<std::string>());
  found.mutable_metrics()->insert(metrics.begin(), metrics.end());
  return found;
}

std::vector<v1::Case> ReadCases(Rows row) {
  std::vector<v1::Case> cases;
  while (row.Next()) cases.push_back(ReadCase(row));
  return cases;
}

}  // namespace

void PutCase(Database& db, int64_t attempt, uint32_t number, const v1::Case& row) {
  db.Execute(R"(INSERT OR IGNORE INTO cases (attempt, number, name, outcome, status, message, seconds, metrics, verdict,
                                             model)
                VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, nullif(?, '')))",
             attempt, number, row.name(), row.outcome(), row.status(), row.message(),
             row.has_seconds() ? std::optional(row.seconds()) : std::nullopt, ToJson(Sorted(row.metrics())),
             UsualVerdict(row.outcome()), row.model());
}

void PutCases(Database& db, int64_t attempt, uint32_t first,
              const google::protobuf::RepeatedPtrField<v1::Case>& cases) {
  for (const v1::Case& row : cases) PutCase(db, attempt, first++, row);
}

void DeleteCasesFrom(Database& db, int64_t attempt, uint32_t first) {
  // A DELETE sets up a temporary table even if it finds nothing, as it nearly always would.
  if (db.Find<bool>("SELECT 1 FROM cases WHERE attempt = ? AND number >= ?", attempt, first)) {
    db.Execute("DELETE FROM cases WHERE attempt = ? AND number >= ?", attempt, first);
  }
}

uint32_t CountCasesOf(Database& db, int64_t attempt) {
  return db.Find<uint32_t>("SELECT count(*) FROM cases WHERE attempt = ?", attempt).value_or(0);
}

bool HasReportedNamedCase(Database& db, int64_t attempt) {
  return db.Find<bool>("SELECT 1 FROM cases WHERE attempt = ? AND name != '' AND inferred IS NULL", attempt)
      .has_value();
}

std::vector<v1::Case> CasesOf(Database& db, int64_t attempt) {
  return ReadCases(db.Query(R"(SELECT name, status, message, outcome, metrics FROM cases
                               WHERE attempt = ? AND inferred IS NULL ORDER BY number)",
                            attempt));
}

std::vector<v1::Case> FailuresOf(Database& db, int64_t attempt, const Names& and_these) {
  return ReadCases(db.Query(R"(SELECT name, status, message, outcome, metrics FROM cases
                               WHERE attempt = ?1
                                 AND (outcome = 'fail' OR outcome = 'crash' OR outcome = 'timeout' OR
                                      (?2 != '[]' AND name IN (SELECT value FROM json_each(?2))))
                                 AND inferred IS NULL)",
                            attempt, and_these));
}

std::vector<v1::Case> TimedCasesOf(Database& db, int64_t attempt) {
  std::vector<v1::Case> cases;
  Rows row = db.Query(R"(SELECT name, status, message, outcome, metrics, model, seconds FROM cases
                         WHERE attempt = ? AND inferred IS NULL ORDER BY number)",
                      attempt);
  while (row.Next()) {
    v1::Case& found = cases.emplace_back(ReadCase(row));
    row.ReadInto(*found.mutable_model());
    if (const auto seconds = row.Read<std::optional<double>>()) found.set_seconds(*seconds);
  }
  return cases;
}

std::optional<double> SecondsOfCases(Database& db, int64_t attempt) {
  return db
      .Find<std::optional<double>>("SELECT sum(seconds) FROM cases WHERE attempt = ? AND inferred IS NULL", attempt)
      .value_or(std::nullopt);
}

void ForEachCase(Database& db, int64_t attempt, absl::FunctionRef<void(std::string_view, v1::Outcome)> visit) {
  Rows row = db.Query("SELECT name, outcome FROM cases WHERE attempt = ? ORDER BY number", attempt);
  while (row.Next()) {
    const auto name = row.Read<std::string_view>();
    visit(name, row.Read<v1::Outcome>());
  }
}

void SetCaseVerdict(Database& db, int64_t attempt, size_t number, const verdict::Assessment& assessment) {
  const bool is_usual = assessment.verdict == v1::VERDICT_OK || assessment.verdict == v1::VERDICT_SKIPPED;
  if (is_usual && assessment.note.empty() && assessment.measurements.empty()) return;
  std::optional<storage::v1::Measurements> measurements;
  if (!assessment.measurements.empty()) {
    measurements.emplace().mutable_all()->Add(assessment.measurements.begin(), assessment.measurements.end());
  }
  db.Execute(R"(UPDATE cases SET verdict = ?, note = ?, is_regression = ?, status_changed = ?, is_suspect = ?,
                                 measurements = ?
                WHERE attempt = ? AND number = ?)",
             assessment.verdict, assessment.note, assessment.is_regression, assessment.status_changed,
             assessment.is_suspect, measurements, attempt, number);
}

void AddInferredCase(Database& db, int64_t attempt, size_t number, const v1::Case& row,
                     const verdict::Assessment& assessment) {
  db.Execute(
      R"(INSERT INTO cases (attempt, number, name, outcome, status, message, seconds, metrics, verdict, note, inferred)
         VALUES (?, ?, ?, ?, '', ?, 0, '{}', ?, ?, 1))",
      attempt, number, row.name(), row.outcome(), row.message(), assessment.verdict, assessment.note);
}

void ForgetVerdicts(Database& db, TaskId task) {
  db.Execute("DELETE FROM cases WHERE attempt IN (SELECT id FROM attempts WHERE task = ?) AND inferred", task);
  db.Execute(R"(UPDATE cases SET verdict = CASE outcome WHEN 'pass' THEN 'ok' WHEN 'skip' THEN 'skipped' END,
                                 note = NULL, is_regression = NULL, status_changed = NULL, is_suspect = NULL,
                                 measurements = NULL
                WHERE attempt IN (SELECT id FROM attempts WHERE task = ?))",
             task);
}

}  // namespace harrow::store
