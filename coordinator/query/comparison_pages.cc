#include "coordinator/query/comparison_pages.h"

#include <algorithm>
#include <limits>

#include "coordinator/query/filters.h"
#include "coordinator/query/settings.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/sql/page.h"

namespace harrow::query {
namespace {

constexpr size_t kMaxKeptComparisons = 4;

store::JobRecord EndedJob(store::Database& db, const std::string& reference, const std::string& caller) {
  store::JobRecord job = store::LoadJob(db, store::ResolveJob(db, reference, caller));
  if (!IsFinal(job.state)) {
    throw FailedPrecondition("job {0} is still {1}; run `harrow wait {0}` first", job.id, Word(job.state));
  }
  return job;
}

}  // namespace

v1::CompareJobsResponse ComparisonPages::Answer(store::Database& db, const v1::CompareJobsRequest& request,
                                                const std::string& caller) {
  const std::vector jobs = {EndedJob(db, request.old_job(), caller), EndedJob(db, request.new_job(), caller)};
  size_t next = store::PagePosition(request.page_token(), 0);
  std::string key = fmt::format("{} {} {}", jobs[0].id, jobs[1].id, request.filter().SerializeAsString());
  std::unique_ptr<Differences> differences = next == 0 ? nullptr : Take(key);
  if (!differences) {
    CheckFilter(db, jobs, request.filter());
    differences = std::make_unique<Differences>(DifferencesOf(db, jobs[0], jobs[1], request.filter()));
  }

  v1::CompareJobsResponse page;
  page.set_old_job_id(jobs[0].id);
  page.set_new_job_id(jobs[1].id);
  page.set_compared(differences->compared);
  if (next == 0) {
    page.mutable_geomeans()->Add(differences->geomeans.begin(), differences->geomeans.end());
    AddDifferentSettings(db, jobs[0], jobs[1], page);
  }
  const std::vector<v1::Change>& changes = differences->changes;
  for (store::PageBudget budget(std::numeric_limits<int>::max()); next < changes.size() && !budget.IsSpent(); ++next) {
    v1::Change& change = *page.add_changes() = changes[next];
    if (change.has_old_result()) AddSignature(*change.mutable_old_result());
    if (change.has_new_result()) AddSignature(*change.mutable_new_result());
    budget.Spend(change);
  }
  if (next < changes.size()) {
    page.set_next_page_token(std::to_string(next));
    Keep(std::move(key), std::move(differences));
  }
  return page;
}

std::unique_ptr<Differences> ComparisonPages::Take(const std::string& key) {
  const std::lock_guard lock(mutex_);
  const auto found = std::ranges::find_if(kept_, [&](const auto& kept) { return kept.first == key; });
  if (found == kept_.end()) return nullptr;
  std::unique_ptr<Differences> differences = std::move(found->second);
  kept_.erase(found);
  return differences;
}

void ComparisonPages::Keep(std::string key, std::unique_ptr<Differences> differences) {
  const std::lock_guard lock(mutex_);
  kept_.emplace_front(std::move(key), std::move(differences));
  if (kept_.size() > kMaxKeptComparisons) kept_.pop_back();
}

}  // namespace harrow::query
