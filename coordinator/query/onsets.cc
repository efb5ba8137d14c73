#include "coordinator/query/onsets.h"

#include <algorithm>
#include <map>

#include "common/model/measurement.h"
#include "common/model/variant.h"
#include "common/model/words.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/results.h"

namespace harrow::query {
namespace {

constexpr size_t kMaxJobsBack = 1000;

bool IsSameTrouble(const v1::Result& then, const v1::Result& now) {
  if (then.outcome() != now.outcome()) return false;
  if (now.outcome() == v1::OUTCOME_PASS) {
    return then.verdict() == now.verdict() && (!BreaksLimit(now) || CauseSignature(then) == CauseSignature(now));
  }
  return (then.status() == now.status() && then.message() == now.message()) ||
         CauseSignature(then) == CauseSignature(now);
}

// Nothing, if the earlier task does not tell. `cases` are its results.
std::optional<bool> HadSameTrouble(const store::PastTask& task, const std::map<std::string, v1::Result>& cases,
                                   const v1::Result& result) {
  const auto then = cases.find(result.case_());
  const v1::Outcome outcome = then == cases.end() ? task.outcome : then->second.outcome();
  if (IsMissing(outcome) && outcome != result.outcome()) return std::nullopt;
  return then != cases.end() && IsSameTrouble(then->second, result);
}

}  // namespace

Onsets::Onsets(store::Database& db, const store::JobRecord& job) : db_(db), job_(job) {
  store::ForEachJobNamed(db, job.plan.name(), job.submitted_by, [&](const store::NamedJob& other) {
    if (std::pair(other.submitted_at, other.id) < std::pair(job.submitted_at, job.id)) earlier_.insert(other.id);
    return earlier_.size() < kMaxJobsBack;
  });
}

bool Onsets::HasOnset(const v1::Result& result) {
  return result.verdict() == v1::VERDICT_NEW_FAILURE || result.verdict() == v1::VERDICT_SLOWER ||
         result.outcome() == v1::OUTCOME_ERROR;
}

std::vector<bool> Onsets::Inherited(const std::vector<v1::Result>& results) const {
  std::vector<bool> inherited(results.size());
  std::vector<size_t> open;
  for (size_t position = 0; position < results.size(); ++position) {
    if (HasOnset(results[position])) open.push_back(position);
  }
  if (open.empty()) return inherited;
  GoBack(results.front(), [&](const store::PastTask& task) {
    Names names;
    for (const size_t position : open) names.push_back(results[position].case_());
    const std::map<std::string, v1::Result> cases = store::ResultsOf(db_, task.task, names);
    std::erase_if(open, [&](size_t position) {
      const std::optional<bool> had_it = HadSameTrouble(task, cases, results[position]);
      inherited[position] = had_it.value_or(false);
      return had_it.has_value();
    });
    return !open.empty();
  });
  return inherited;
}

std::optional<store::PastTask> Onsets::OnsetOf(const v1::Result& result) const {
  std::optional<store::PastTask> first;
  GoBack(result, [&](const store::PastTask& task) {
    const std::optional<bool> had_it = HadSameTrouble(task, store::ResultsOf(db_, task.task, {result.case_()}), result);
    if (had_it.value_or(false)) first = task;
    return had_it.value_or(true);
  });
  return first;
}

void Onsets::GoBack(const v1::Result& result, absl::FunctionRef<bool(const store::PastTask&)> visit) const {
  if (earlier_.empty()) return;
  const store::SeriesKey key = {result.suite(), result.model(), FormatVariant(Sorted(result.variant()))};
  store::GoBackThrough(db_, key, job_.plan.name(), [&](const store::PastTask& task) {
    const bool counts =
        earlier_.contains(task.job) && task.CountsOn(result.card_model()) && !IsOfAnotherRun(task, result.run());
    return !counts || visit(task);
  });
}

bool Onsets::IsOfAnotherRun(const store::PastTask& task, const std::string& own_run) const {
  if (job_.plan.runs_size() == 1) return false;
  const std::string run = store::RunOf(db_, task.task).name;
  return run != own_run && std::ranges::count(job_.plan.runs(), run, &plan::RunPlan::id) > 0;
}

}  // namespace harrow::query
