#include "coordinator/query/onsets.h"

#include <algorithm>

#include "common/base/times.h"
#include "common/model/variant.h"
#include "common/model/words.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/results.h"

namespace harrow::query {
namespace {

constexpr size_t kMaxJobsBack = 1000;

bool IsSameTrouble(v1::Result then, v1::Result now) {
  if (now.outcome() == v1::OUTCOME_PASS) return then.outcome() == now.outcome() && then.verdict() == now.verdict();
  AddSignature(then);
  AddSignature(now);
  return then.signature() == now.signature();
}

}  // namespace

Onsets::Onsets(store::Database& db, const store::JobRecord& job) : db_(db), job_(job) {
  store::ForEachJobNamed(db, job.plan.name(), job.submitted_by, [&](const store::NamedJob& other) {
    if (std::pair(other.submitted_at, other.id) < std::pair(job.submitted_at, job.id)) earlier_.insert(other.id);
    return earlier_.size() < kMaxJobsBack;
  });
}

void Onsets::AddTo(v1::Cause& cause, const std::vector<v1::Result>& witnesses) const {
  if (cause.verdict() != v1::VERDICT_NEW_FAILURE && cause.verdict() != v1::VERDICT_SLOWER) return;
  const auto is_news = [&](const v1::Result& result) {
    bool has_lasted = false;
    GoBackThroughSame(result, [&](const store::PastTask&) {
      has_lasted = true;
      return false;
    });
    return !has_lasted;
  };
  cause.set_since_job_id(job_.id);
  *cause.mutable_since() = ToProto(job_.submitted_at);
  if (std::ranges::any_of(witnesses, is_news)) return;
  GoBackThroughSame(witnesses.front(), [&](const store::PastTask& task) {
    cause.set_since_job_id(task.job);
    *cause.mutable_since() = ToProto(task.dated);
    return true;
  });
}

void Onsets::GoBackThroughSame(const v1::Result& result, absl::FunctionRef<bool(const store::PastTask&)> visit) const {
  if (earlier_.empty()) return;
  const store::SeriesKey key = {result.suite(), result.model(), FormatVariant(Sorted(result.variant()))};
  store::GoBackThrough(db_, key, job_.plan.name(), [&](const store::PastTask& task) {
    if (!earlier_.contains(task.job) || !task.CountsOn(result.card_model()) || IsOfAnotherRun(task, result.run())) {
      return true;
    }
    const std::optional<v1::Result> then = store::ResultOf(db_, task.task, result.case_());
    return then && (IsMissing(then->outcome()) || (IsSameTrouble(*then, result) && visit(task)));
  });
}

bool Onsets::IsOfAnotherRun(const store::PastTask& task, const std::string& own_run) const {
  if (job_.plan.runs_size() == 1) return false;
  const std::string run = store::RunOf(db_, task.task).name;
  return run != own_run && std::ranges::count(job_.plan.runs(), run, &plan::RunPlan::id) > 0;
}

}  // namespace harrow::query
