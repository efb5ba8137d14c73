#include "coordinator/store/results.h"

#include <absl/time/clock.h>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/devices.h"
#include "common/model/variant.h"
#include "coordinator/store/sql/filter.h"
#include "coordinator/store/sql/json.h"
#include "harrow/storage/v1/plan.pb.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::store {
namespace {

constexpr const char* kSelectAttempts = R"(
    SELECT a.id, a.lease, r.name, s.suite, t.model, a.reason, a.agent, a.device_facts, a.message, t.variant, a.kind, a.number,
           a.outcome, a.seconds, a.started_at, a.finished_at, a.voided, a.old_side != a.stage, a.job, a.peer_facts,
           a.share, a.footprint, t.expected_seconds, a.batches
    FROM attempts a JOIN stages s ON s.id = a.stage JOIN runs r ON r.id = s.run LEFT JOIN tasks t ON t.id = a.task)";

// It ends within the condition that joins the cases.
constexpr const char* kSelectResults = R"(
    SELECT t.id, c.number, r.name, s.suite, t.model, c.name, c.status, coalesce(c.message, t.message), a.agent, a.device,
           a.arch, a.lease, t.list, c.note, a.card_model, c.is_regression, c.status_changed, t.variant,
           coalesce(c.outcome, t.outcome), coalesce(c.verdict, t.verdict), t.attempts,
           coalesce(c.seconds, a.seconds), c.metrics, c.measurements, a.peers
    FROM tasks t CROSS JOIN stages s ON s.id = t.stage CROSS JOIN runs r ON r.id = s.run
    LEFT JOIN attempts a ON a.id = t.attempt
    LEFT JOIN cases c ON c.attempt = t.attempt)";

FilterClause ResultClause(const v1::Filter& filter) {
  return {filter, "coalesce(c.outcome, t.outcome)", "coalesce(c.verdict, t.verdict)"};
}

void ReadVariant(Rows& row, google::protobuf::Map<std::string, std::string>& variant) {
  const Values values = ParseVariant(row.Read<std::string>());
  variant.insert(values.begin(), values.end());
}

v1::Artifact ReadArtifact(Rows& row) {
  v1::Artifact artifact;
  row.ReadInto(*artifact.mutable_path(), *artifact.mutable_digest());
  artifact.set_size(row.Read<uint64_t>());
  artifact.set_executable(row.Read<bool>());
  artifact.set_withheld(row.Read<bool>());
  return artifact;
}

// The slack is for short tasks, whose time a cold cache can multiply.
bool IsOverdue(const v1::Attempt& attempt) {
  constexpr int kTimesExpected = 3;
  constexpr absl::Duration kSlack = absl::Seconds(5);
  return !attempt.has_finished_at() && attempt.has_expected_seconds() &&
         absl::Now() - FromProto(attempt.started_at()) >
             kTimesExpected * absl::Seconds(attempt.expected_seconds()) + kSlack;
}

// Returns the attempt's row.
int64_t ReadAttempt(Rows& row, v1::Attempt& attempt) {
  const auto id = row.Read<int64_t>();
  row.ReadInto(*attempt.mutable_id(), *attempt.mutable_run(), *attempt.mutable_suite(), *attempt.mutable_model(),
               *attempt.mutable_reason(), *attempt.mutable_agent(), *attempt.mutable_device(),
               *attempt.mutable_message());
  *attempt.mutable_device() = AsListed(attempt.device());
  ReadVariant(row, *attempt.mutable_variant());
  attempt.set_kind(row.Read<v1::AttemptKind>());
  attempt.set_number(row.Read<uint32_t>());
  attempt.set_outcome(row.Read<v1::Outcome>());
  attempt.set_seconds(row.Read<double>());
  *attempt.mutable_started_at() = ToProto(row.Read<absl::Time>());
  if (const auto finished = row.Read<std::optional<absl::Time>>()) *attempt.mutable_finished_at() = ToProto(*finished);
  attempt.set_is_voided(row.Read<bool>());
  attempt.set_is_old_side(row.Read<bool>());
  attempt.set_job_id(row.Read<JobId>());
  const auto peers = row.Read<storage::v1::Devices>();
  for (const v1::Device& peer : peers.all()) *attempt.add_peers() = AsListed(peer);
  if (const auto share = row.Read<std::optional<v1::Resources>>()) *attempt.mutable_share() = *share;
  const auto footprint = row.Read<v1::Footprint>();
  attempt.set_was_shared(footprint.was_shared());
  if (footprint.has_card_mib()) attempt.set_peak_card_mib(footprint.card_mib());
  if (const auto seconds = row.Read<std::optional<double>>()) attempt.set_expected_seconds(*seconds);
  for (std::string& batch : row.Read<Names>()) attempt.add_batch_ids(std::move(batch));
  attempt.set_is_overdue(IsOverdue(attempt));
  return id;
}

void ReadResult(Rows& row, v1::Result& result) {
  row.ReadInto(*result.mutable_run(), *result.mutable_suite(), *result.mutable_model(), *result.mutable_case_(),
               *result.mutable_status(), *result.mutable_message(), *result.mutable_agent(), *result.mutable_device(),
               *result.mutable_arch(), *result.mutable_attempt_id(), *result.mutable_list(), *result.mutable_note(),
               *result.mutable_card_model());
  result.set_is_regression(row.Read<bool>());
  result.set_status_changed(row.Read<bool>());
  ReadVariant(row, *result.mutable_variant());
  result.set_outcome(row.Read<v1::Outcome>());
  result.set_verdict(row.Read<v1::Verdict>());
  result.set_attempts(row.Read<uint32_t>());
  result.set_seconds(row.Read<double>());
  const Metrics metrics = MetricsFromJson(row.Read<std::string>());
  result.mutable_metrics()->insert(metrics.begin(), metrics.end());
  if (auto measurements = row.Read<std::optional<storage::v1::Measurements>>()) {
    result.mutable_measurements()->Swap(measurements->mutable_all());
  }
  for (std::string& peer : row.Read<Names>()) result.add_peer_ids(std::move(peer));
}

std::vector<TaskResults> ReadTaskResults(Rows row) {
  std::vector<TaskResults> tasks;
  while (row.Next()) {
    TaskId task = 0;
    int64_t number = 0;
    row.ReadInto(task, number);
    if (tasks.empty() || tasks.back().task != task) tasks.push_back({.task = task});
    ReadResult(row, tasks.back().results.emplace_back());
  }
  return tasks;
}

}  // namespace

Page<v1::Task> ListTasks(Database& db, JobId job, int page_size, const std::string& page_token) {
  Rows row = db.Query(R"(
      SELECT t.id, r.name, s.suite, t.model, (SELECT status FROM cases WHERE attempt = t.attempt AND name = ''),
             t.variant, t.outcome, t.verdict, t.outcome IS NULL AND a.id IS NOT NULL AND a.finished_at IS NULL OR
             t.is_batched AND EXISTS (SELECT 1 FROM batch_parts p JOIN tasks b ON b.id = p.batch
                                      WHERE p.task = t.id AND b.outcome IS NULL AND b.attempts > 0)
      FROM tasks t CROSS JOIN stages s ON s.id = t.stage CROSS JOIN runs r ON r.id = s.run
      LEFT JOIN attempts a ON a.id = t.attempt WHERE t.job = ? AND t.id >= ? AND t.kind IS NULL ORDER BY t.id)",
                      job, PagePosition(page_token, 0));
  Page<v1::Task> page;
  for (PageBudget budget(page_size); row.Next();) {
    if (const auto id = row.Read<TaskId>(); budget.IsSpent()) {
      page.next_token = std::to_string(id);
      break;
    }
    v1::Task& task = *page.rows.Add();
    row.ReadInto(*task.mutable_run(), *task.mutable_suite(), *task.mutable_model(), *task.mutable_status());
    ReadVariant(row, *task.mutable_variant());
    task.set_outcome(row.Read<v1::Outcome>());
    task.set_verdict(row.Read<v1::Verdict>());
    task.set_is_running(row.Read<bool>());
    if (task.outcome() == v1::OUTCOME_UNSPECIFIED) task.clear_status();
    budget.Spend(task);
  }
  return page;
}

Page<v1::Result> ListResults(Database& db, JobId job, const v1::Filter& filter, int page_size,
                             const std::string& page_token, bool only_suspects) {
  // The token is the first row of the next page: a task, and a case within it.
  const auto position = Split(page_token, '.');
  const FilterClause clause = ResultClause(filter);
  Rows row = db.Query(fmt::format(R"({} AND c.number >= iif(t.id = ?2, ?3, 0)
                                     WHERE t.job = ?1 AND t.id >= ?2 AND t.kind IS NULL AND t.outcome IS NOT NULL {} {}
                                     ORDER BY t.id, c.number)",
                                  kSelectResults, only_suspects ? "AND c.is_suspect" : "", clause.sql()),
                      job, PagePosition(position.front(), 0), PagePosition(position.back(), 0));
  clause.BindTo(row);

  Page<v1::Result> page;
  for (PageBudget budget(page_size); row.Next();) {
    const auto task = row.Read<TaskId>();
    const auto number = row.Read<int64_t>();
    if (budget.IsSpent()) {
      page.next_token = fmt::format("{}.{}", task, number);
      break;
    }
    ReadResult(row, *page.rows.Add());
    budget.Spend(*page.rows.rbegin());
  }
  return page;
}

std::vector<TaskResults> ResultsByTask(Database& db, JobId job, const v1::Filter& filter) {
  const FilterClause clause = ResultClause(filter);
  Rows rows =
      db.Query(fmt::format("{} WHERE t.job = ? AND t.kind IS NULL AND t.outcome IS NOT NULL {} ORDER BY t.id, c.number",
                           kSelectResults, clause.sql()),
               job);
  clause.BindTo(rows);
  return ReadTaskResults(std::move(rows));
}

std::vector<v1::Result> FailedOrFlaky(Database& db, TaskId task) {
  std::vector<TaskResults> found = ReadTaskResults(
      db.Query(fmt::format("{} WHERE t.id = ? AND (c.verdict = 'flaky' OR c.outcome IN ('fail', 'crash', 'timeout'))",
                           kSelectResults),
               task));
  return found.empty() ? std::vector<v1::Result>() : std::move(found.front().results);
}

std::optional<v1::Result> ResultOf(Database& db, TaskId task, const std::string& case_name) {
  std::vector<TaskResults> found = ReadTaskResults(db.Query(
      fmt::format("{} AND c.name = ?2 WHERE t.id = ?1 AND ?2 IN ('', c.name)", kSelectResults), task, case_name));
  return found.empty() ? std::nullopt : std::optional(std::move(found.front().results.front()));
}

std::map<std::string, v1::Result> ResultsOf(Database& db, TaskId task, const Names& case_names) {
  const std::string sql =
      fmt::format("{} AND c.name IN (SELECT value FROM json_each(?)) WHERE t.id = ?", kSelectResults);
  std::map<std::string, v1::Result> by_case;
  for (TaskResults& found : ReadTaskResults(db.Query(sql, case_names, task))) {
    for (v1::Result& result : found.results) by_case[result.case_()].Swap(&result);
  }
  return by_case;
}

Page<v1::Attempt> ListAttempts(Database& db, JobId job, const v1::Filter& filter, v1::AttemptKind kind, int page_size,
                               const std::string& page_token) {
  const FilterClause clause(filter, "a.outcome", "t.verdict");
  Rows row = db.Query(fmt::format(R"({} WHERE a.job = ? AND a.id >= ? AND ? IN ('', a.kind) AND t.kind IS NOT 'gone' {}
                                     ORDER BY a.id)",
                                  kSelectAttempts, clause.sql()),
                      job, PagePosition(page_token, 0), kind);
  clause.BindTo(row);

  Page<v1::Attempt> page;
  for (PageBudget budget(page_size); row.Next();) {
    if (budget.IsSpent()) {
      page.next_token = row.Read<std::string>();
      break;
    }
    v1::Attempt& attempt = *page.rows.Add();
    Rows artifacts = db.Query("SELECT path, digest, size, executable, withheld FROM artifacts WHERE attempt = ?",
                              ReadAttempt(row, attempt));
    while (artifacts.Next()) *attempt.add_artifacts() = ReadArtifact(artifacts);
    budget.Spend(attempt);
  }
  return page;
}

std::vector<v1::Attempt> RunningAttempts(Database& db, JobId job) {
  std::vector<v1::Attempt> attempts;
  Rows row = db.Query(
      fmt::format(
          R"({} WHERE a.id IN (SELECT id FROM attempts INDEXED BY open_attempts WHERE job = ? AND finished_at IS NULL)
                                     ORDER BY a.agent, a.device, a.id)",
          kSelectAttempts),
      job);
  while (row.Next()) ReadAttempt(row, attempts.emplace_back());
  return attempts;
}

bool HasModel(Database& db, JobId job, const std::string& model) {
  return db.Find<bool>("SELECT 1 FROM tasks WHERE job = ? AND model = ?", job, model).has_value();
}

Names ModelsOf(Database& db, JobId job) {
  return db.Column<std::string>("SELECT DISTINCT model FROM tasks WHERE job = ? AND kind IS NULL", job);
}

std::vector<v1::Host> HostsOf(Database& db, JobId job) {
  std::vector<v1::Host> hosts;
  for (Rows row = db.Query("SELECT agent, component, version FROM versions WHERE job = ? ORDER BY 1, 2, 3", job);
       row.Next();) {
    std::string agent;
    std::string component;
    std::string version;
    row.ReadInto(agent, component, version);
    if (hosts.empty() || hosts.back().agent() != agent) hosts.emplace_back().set_agent(agent);
    if (component != "driver") {
      // Two runs can prepare one suite with different versions.
      std::string& versions = (*hosts.back().mutable_package_versions())[component];
      versions += (versions.empty() ? "" : ", ") + version;
    } else if (!version.empty()) {
      hosts.back().add_driver_versions(version);
    }
  }
  return hosts;
}

Values OutputsOf(Database& db, StageId stage) {
  Values outputs;
  Rows row = db.Query(R"(SELECT a.outputs FROM tasks t JOIN attempts a ON a.id = t.attempt
                         WHERE t.stage = ? AND t.kind IS NULL AND a.outputs IS NOT NULL ORDER BY t.id DESC)",
                      stage);
  while (row.Next()) outputs.merge(row.Read<Values>());
  return outputs;
}

std::vector<TaskArtifact> ArtifactsOf(Database& db, StageId stage) {
  std::vector<TaskArtifact> artifacts;
  Rows row = db.Query(R"(SELECT t.variant, t.model, f.path, f.digest, f.size, f.executable, f.withheld
                         FROM tasks t JOIN artifacts f ON f.attempt = t.attempt
                         WHERE t.stage = ? AND t.kind IS NULL ORDER BY t.id, f.path)",
                      stage);
  while (row.Next()) {
    TaskArtifact& found = artifacts.emplace_back();
    row.ReadInto(found.variant, found.model);
    found.artifact = ReadArtifact(row);
  }
  return artifacts;
}

bool IsWithheld(Database& db, const std::string& digest) {
  return db.Find<bool>("SELECT 1 FROM artifacts WHERE digest = ? AND withheld", digest).has_value();
}

bool IsArtifact(Database& db, const std::string& digest) {
  return db.Find<bool>("SELECT 1 FROM artifacts WHERE digest = ?", digest).has_value();
}

}  // namespace harrow::store
