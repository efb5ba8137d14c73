#include "coordinator/judging/absences.h"

#include <map>

#include "common/formats/statuses.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/cases/losses.h"

namespace harrow::judging {

verdict::Absences AbsencesOf(store::Database& db, const Criteria& criteria, TaskId task, const store::SeriesKey& key,
                             std::span<const v1::Case> rows, const verdict::Expected& expected) {
  if (!criteria.lineage.holds_cases() || rows.empty()) return {};
  // Where a model is one case, only a skip can lose it. So a plain pass costs no lookup.
  if (!results::HasNamedCases(criteria.suite.results()) && rows.front().outcome() != v1::OUTCOME_SKIP) return {};

  verdict::AbsenceFinder finder(rows);
  const std::optional<store::PastTask> earlier = criteria.lineage.HeldTo(db, key);
  const bool is_own = earlier && earlier->job_name == criteria.job_name;
  if (earlier) {
    store::ForEachCase(db, earlier->attempt,
                       [&](std::string_view name, v1::Outcome then) { finder.HoldTo(name, then, earlier->job); });
  }
  // Losses add up, but a pull request does not answer for those of the nightly.
  if (is_own) {
    for (verdict::LostCase& lost : store::LostCasesOf(db, earlier->task)) finder.HoldTo(std::move(lost));
  }
  std::optional<std::unordered_map<std::string, JobId>> accepted;
  return std::move(finder).Finish(expected, [&](const verdict::LostCase& lost) {
    if (!accepted) accepted = store::AcceptedLosses(db, criteria.job_name, task, criteria.submitter);
    const auto in_job = accepted->find(lost.name);
    // A case that has come back since can be lost again.
    return in_job != accepted->end() && (!is_own || in_job->second > lost.last_ran);
  });
}

void FindMovedCases(store::Database& db, RunId run) {
  const auto key_of = [](const store::CaseOfRun& row) {
    return std::pair(row.variant, std::string(verdict::TestName(row.name)));
  };
  std::map<std::pair<std::string, std::string>, size_t> added;
  for (const store::CaseOfRun& row : store::NewCasesOf(db, run)) ++added[key_of(row)];
  if (added.empty()) return;
  for (const store::CaseOfRun& gone : store::GoneCasesOf(db, run)) {
    const auto found = added.find(key_of(gone));
    if (found == added.end()) continue;
    store::DeleteLostCase(db, gone);
    if (--found->second == 0) added.erase(found);
  }
  store::DeleteNewCases(db, run);
}

}  // namespace harrow::judging
