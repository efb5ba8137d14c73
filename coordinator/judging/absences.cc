#include "coordinator/judging/absences.h"

#include <map>

#include "common/formats/statuses.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/cases/losses.h"

namespace harrow::judging {
namespace {

class AcceptedLosses {
 public:
  // `is_own` says that the task is held to a job of its own name.
  AcceptedLosses(store::Database& db, const Criteria& criteria, const store::SeriesKey& key, bool is_own)
      : db_(db), criteria_(criteria), key_(key), is_own_(is_own) {}

  bool Contains(const verdict::LostCase& lost) {
    if (!jobs_) {
      jobs_ = store::AcceptedLosses(db_, criteria_.job_name, key_.suite, key_.model, key_.variant, criteria_.submitter);
    }
    const auto in_job = jobs_->find(lost.name);
    // A case that has come back since can be lost again.
    return in_job != jobs_->end() && (!is_own_ || in_job->second > lost.last_ran);
  }

 private:
  store::Database& db_;
  const Criteria& criteria_;
  const store::SeriesKey& key_;
  bool is_own_;
  // Read at the first question, which most tasks never ask.
  std::optional<std::unordered_map<std::string, JobId>> jobs_;
};

}  // namespace

verdict::Absences AbsencesOf(store::Database& db, const Criteria& criteria, const store::SeriesKey& key,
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
  AcceptedLosses accepted(db, criteria, key, is_own);
  return std::move(finder).Finish(expected, [&](const verdict::LostCase& lost) { return accepted.Contains(lost); });
}

std::vector<verdict::LostCase> CasesGoneWith(store::Database& db, const Criteria& criteria,
                                             const store::SeriesKey& key) {
  const std::optional<store::PastTask> earlier = criteria.lineage.HeldTo(db, key);
  if (!earlier || !criteria.lineage.holds_cases()) return {};
  const bool is_own = earlier->job_name == criteria.job_name;
  std::vector<verdict::LostCase> gone =
      is_own ? store::LostCasesOf(db, earlier->task) : std::vector<verdict::LostCase>();
  store::ForEachCase(db, earlier->attempt, [&](std::string_view name, v1::Outcome then) {
    if (then != v1::OUTCOME_SKIP) gone.push_back({.name = std::string(name), .last_ran = earlier->job});
  });
  // The unnamed case stands for the model only if it has no others.
  if (gone.size() > 1) std::erase_if(gone, [](const verdict::LostCase& lost) { return lost.name.empty(); });
  for (verdict::LostCase& lost : gone) lost.is_skipped = lost.is_required = false;
  AcceptedLosses accepted(db, criteria, key, is_own);
  std::erase_if(gone, [&](const verdict::LostCase& lost) { return accepted.Contains(lost); });
  return gone;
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
