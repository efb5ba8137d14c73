#include "coordinator/store/cases/losses.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "common/model/variant.h"
#include "coordinator/store/sql/filter.h"

namespace harrow::store {
namespace {

constexpr const char* kFromLossesOfJob = R"(
    FROM tasks t CROSS JOIN lost_cases l ON l.task = t.id CROSS JOIN stages s ON s.id = t.stage
    CROSS JOIN runs r ON r.id = s.run CROSS JOIN attempts a ON a.id = t.attempt
    WHERE t.job = ?1 AND r.lost > 0)";

constexpr const char* kFromLossesOfRun = R"(
    FROM stages s CROSS JOIN tasks t ON t.stage = s.id CROSS JOIN lost_cases l ON l.task = t.id WHERE s.run = ?)";

FilterClause LossClause(const v1::Filter& filter) {
  return {filter, "iif(l.is_skipped, 'skip', 'not_run')", "iif(l.is_skipped, 'skipped', 'missing')"};
}

std::vector<CaseOfRun> ReadCasesOfRun(Rows row) {
  std::vector<CaseOfRun> cases;
  while (row.Next()) {
    CaseOfRun& found = cases.emplace_back();
    row.ReadInto(found.task, found.variant, found.name);
  }
  return cases;
}

void ReadLoss(Rows& row, v1::Result& result) {
  row.ReadInto(*result.mutable_run(), *result.mutable_suite(), *result.mutable_model(), *result.mutable_case_(),
               *result.mutable_list(), *result.mutable_agent(), *result.mutable_device(), *result.mutable_arch(),
               *result.mutable_attempt_id(), *result.mutable_card_model());
  const Values variant = ParseVariant(row.Read<std::string>());
  result.mutable_variant()->insert(variant.begin(), variant.end());
  result.set_attempts(row.Read<uint32_t>());
  const bool is_skipped = row.Read<bool>();
  result.set_outcome(is_skipped ? v1::OUTCOME_SKIP : v1::OUTCOME_NOT_RUN);
  result.set_verdict(is_skipped ? v1::VERDICT_SKIPPED : v1::VERDICT_MISSING);
  const auto last_ran = row.Read<JobId>();
  result.set_note(fmt::format("{}; {}", is_skipped ? "now skipped" : "gone",
                              last_ran == 0 ? "expected to pass" : fmt::format("ran in job {}", last_ran)));
}

}  // namespace

void PutLostCases(Database& db, TaskId task, const std::vector<verdict::LostCase>& cases) {
  for (const auto& [name, last_ran, is_skipped, is_required] : cases) {
    db.Execute("REPLACE INTO lost_cases (task, name, last_ran, is_skipped, is_required) VALUES (?, ?, ?, ?, ?)", task,
               name, last_ran, is_skipped, is_required);
  }
}

std::vector<verdict::LostCase> LostCasesOf(Database& db, TaskId task) {
  std::vector<verdict::LostCase> cases;
  Rows row = db.Query("SELECT name, last_ran, is_skipped, is_required FROM lost_cases WHERE task = ?", task);
  while (row.Next()) {
    verdict::LostCase& lost = cases.emplace_back();
    row.ReadInto(lost.name, lost.last_ran, lost.is_skipped, lost.is_required);
  }
  return cases;
}

void PutNewCases(Database& db, RunId run, TaskId task, const Names& names) {
  for (const std::string& name : names) {
    db.Execute("REPLACE INTO new_cases (run, task, name) VALUES (?, ?, ?)", run, task, name);
  }
}

void ForgetLosses(Database& db, TaskId task) {
  db.Execute("DELETE FROM lost_cases WHERE task = ?", task);
  db.Execute("DELETE FROM new_cases WHERE task = ?", task);
}

std::vector<CaseOfRun> GoneCasesOf(Database& db, RunId run) {
  return ReadCasesOfRun(
      db.Query(fmt::format("SELECT t.id, t.variant, l.name {} AND NOT l.is_skipped", kFromLossesOfRun), run));
}

std::vector<CaseOfRun> NewCasesOf(Database& db, RunId run) {
  return ReadCasesOfRun(
      db.Query("SELECT t.id, t.variant, n.name FROM new_cases n JOIN tasks t ON t.id = n.task WHERE n.run = ?", run));
}

void DeleteLostCase(Database& db, const CaseOfRun& found) {
  db.Execute("DELETE FROM lost_cases WHERE task = ? AND name = ?", found.task, found.name);
}

void DeleteNewCases(Database& db, RunId run) { db.Execute("DELETE FROM new_cases WHERE run = ?", run); }

verdict::LossCounts CountLosses(Database& db, RunId run) {
  verdict::LossCounts counts;
  Rows row =
      db.Query(fmt::format(R"(SELECT sum(NOT l.is_skipped), sum(l.is_skipped), sum(l.is_required AND NOT l.is_skipped),
                                            sum(l.is_required AND l.is_skipped) {})",
                           kFromLossesOfRun),
               run);
  if (row.Next()) row.ReadInto(counts.gone, counts.skipped, counts.cut_off, counts.skipped_models);
  return counts;
}

Page<v1::Result> ListLostCases(Database& db, JobId job, const v1::Filter& filter, int page_size,
                               const std::string& page_token) {
  // The token is the first row of the next page: a task, a space, and a case's name.
  const size_t space = std::min(page_token.find(' '), page_token.size());
  const FilterClause clause = LossClause(filter);
  Rows row = db.Query(fmt::format(R"(SELECT t.id, r.name, s.suite, t.model, l.name, t.list, a.agent, a.device, a.arch,
                                            a.lease, a.card_model, t.variant, t.attempts, l.is_skipped, l.last_ran,
                                            a.peers
                                     {} AND t.id >= ?2 AND l.name >= iif(t.id = ?2, ?3, '') {} ORDER BY t.id, l.name)",
                                  kFromLossesOfJob, clause.sql()),
                      job, PagePosition(page_token.substr(0, space), 0),
                      page_token.substr(std::min(space + 1, page_token.size())));
  clause.BindTo(row);

  Page<v1::Result> page;
  for (PageBudget budget(page_size); row.Next();) {
    const auto task = row.Read<TaskId>();
    v1::Result result;
    ReadLoss(row, result);
    for (std::string& peer : row.Read<Names>()) result.add_peer_ids(std::move(peer));
    if (budget.IsSpent()) {
      page.next_token = fmt::format("{} {}", task, result.case_());
      break;
    }
    budget.Spend(*page.rows.Add() = std::move(result));
  }
  return page;
}

size_t CountLostCases(Database& db, JobId job, const v1::Filter& filter) {
  const FilterClause clause = LossClause(filter);
  Rows row = db.Query(fmt::format("SELECT count(*) {} {}", kFromLossesOfJob, clause.sql()), job);
  clause.BindTo(row);
  return row.Next() ? row.Read<size_t>() : 0;
}

void AcceptLostCases(Database& db, JobId job, const v1::Filter& filter, const std::string& token) {
  const FilterClause clause = LossClause(filter);
  Rows insertion =
      db.Query(fmt::format(R"(INSERT INTO accepted_losses (job_name, suite, model, variant, name, token, job)
                     SELECT (SELECT name FROM jobs WHERE id = ?1), s.suite, t.model, t.variant, l.name, ?2, ?1 {} {}
                     ON CONFLICT DO UPDATE SET job = max(job, excluded.job))",
                           kFromLossesOfJob, clause.sql()),
               job, token);
  clause.BindTo(insertion);
  insertion.Next();
}

std::unordered_map<std::string, JobId> AcceptedLosses(Database& db, const std::string& job_name,
                                                      const std::string& suite, const std::string& model,
                                                      const std::string& variant, const std::string& token) {
  std::unordered_map<std::string, JobId> accepted;
  Rows row = db.Query(R"(SELECT name, max(job) FROM accepted_losses
                         WHERE (job_name, suite, model, variant) = (?, ?, ?, ?) AND token IN ('', ?) GROUP BY name)",
                      job_name, suite, model, variant, token);
  while (row.Next()) {
    auto name = row.Read<std::string>();
    accepted.emplace(std::move(name), row.Read<JobId>());
  }
  return accepted;
}

}  // namespace harrow::store
