#include "coordinator/store/history.h"

#include <algorithm>
#include <set>

#include "common/text.h"
#include "common/times.h"
#include "common/variant.h"
#include "coordinator/farm/filters.h"
#include "coordinator/farm/insights.h"
#include "coordinator/farm/stage.h"
#include "coordinator/store/results.h"

namespace harrow::farm {
namespace {

constexpr uint32_t kDefaultEntries = 30;

bool IsBadEntry(const v1::Result& result) {
  return IsFailure(result.outcome()) || result.verdict() == v1::VERDICT_SLOWER ||
         result.verdict() == v1::VERDICT_NEW_FAILURE;
}

class SeriesBuilder {
 public:
  SeriesBuilder(store::Database& db, const v1::GetHistoryRequest& request) : db_(db), request_(request) {}

  // `tasks` are oldest first.
  v1::Series Build(const std::string& variant, const std::string& card_model, std::span<const store::PastTask> tasks) {
    v1::Series series;
    const Values values = ParseVariant(variant);
    series.mutable_variant()->insert(values.begin(), values.end());
    series.set_card_model(card_model);
    const int limit = PageSize(request_.limit() == 0 ? kDefaultEntries : request_.limit());

    std::optional<std::pair<store::PastTask, v1::Result>> first_bad;
    bool has_met_good = false;
    for (auto task = tasks.rbegin(); task != tasks.rend() && (series.entries_size() < limit || !has_met_good); ++task) {
      const std::optional<v1::Result> result = task->CountsOn(card_model) ? ResultIn(*task) : std::nullopt;
      if (!result) continue;
      if (series.entries_size() < limit) *series.add_entries() = EntryOf(*task, *result, series);
      if (has_met_good) continue;
      // A skip or an error in between says nothing, and a pass on the rerun is a pass.
      if (IsBadEntry(*result) && result->verdict() != v1::VERDICT_FLAKY) {
        first_bad = {*task, *result};
      } else if (result->outcome() == v1::OUTCOME_PASS || result->verdict() == v1::VERDICT_FLAKY) {
        has_met_good = true;
        if (first_bad) *series.mutable_last_good() = EntryOf(*task, *result, series);
      }
    }
    if (first_bad) *series.mutable_first_bad() = EntryOf(first_bad->first, first_bad->second, series);
    std::ranges::reverse(*series.mutable_entries());
    return series;
  }

 private:
  std::optional<v1::Result> ResultIn(const store::PastTask& task) const {
    std::optional<v1::Result> result = store::ResultOf(db_, task.task, request_.case_());
    if (result && request_.case_().empty()) {
      result->set_outcome(task.outcome);
      result->set_verdict(task.verdict);
    }
    return result;
  }

  // Also tells the series which metrics are judged, if it does not know yet.
  v1::Series::Entry EntryOf(const store::PastTask& task, const v1::Result& result, v1::Series& series) {
    v1::Series::Entry entry;
    entry.set_job_id(task.job);
    entry.set_job_name(task.job_name);
    *entry.mutable_date() = ToProto(task.dated);
    Sign(*entry.mutable_result() = result);
    if (!jobs_.contains(task.job)) jobs_[task.job] = store::LoadJob(db_, task.job);
    const store::JobRecord& job = jobs_.at(task.job);
    *entry.mutable_params() = job.plan.params();
    for (int run = 0; run < job.plan.runs_size(); ++run) {
      const plan::RunPlan& plan = job.plan.runs(run);
      for (int position = 0; plan.id() == result.run() && position < plan.stages_size(); ++position) {
        const plan::SuiteSpec& suite = plan.stages(position).suite();
        if (suite.name() != result.suite()) continue;
        if (series.lower_is_better().empty()) *series.mutable_lower_is_better() = suite.lower_is_better();
        for (const auto& [id, need] : NeedsOf(job, run)) Overlay(need->handoff.outputs(), entry);
        Overlay(SetUpStage(job, run, position).params, entry);
      }
    }
    return entry;
  }

  template <typename Map>
  static void Overlay(const Map& params, v1::Series::Entry& entry) {
    for (const auto& [name, value] : params) (*entry.mutable_params())[name] = value;
  }

  store::Database& db_;
  const v1::GetHistoryRequest& request_;
  std::map<JobId, store::JobRecord> jobs_;
};

[[noreturn]] void ExplainNoHistory(store::Database& db, const v1::GetHistoryRequest& request) {
  const Names suites = store::SuitesInHistory(db);
  if (suites.empty()) throw NotFound("there are no results yet; run a job, or bring some with `harrow import`");
  CheckKnown("suite", request.suite(), suites);
  CheckKnown("model", request.model(), store::ModelsInHistory(db, request.suite()));
  throw NotFound("{} has results, but none with that variant, case or job name; leave those out to see them",
                 Quoted(request.model()));
}

}  // namespace

v1::GetHistoryResponse GetHistory(const Call& call, const v1::GetHistoryRequest& request) {
  v1::Filter filter;
  filter.add_suites(request.suite());
  filter.add_models(request.model());
  *filter.mutable_variant() = request.variant();
  return call.farm.Read([&](store::Database& db) {
    v1::GetHistoryResponse response;
    SeriesBuilder builder(db, request);
    store::ForEachSeries(db, filter, absl::InfinitePast(), request.job_name(), [&](const auto& key, const auto& tasks) {
      std::set<std::string> card_models;
      for (const store::PastTask& task : tasks) card_models.insert(task.card_model);
      if (card_models.size() > 1) card_models.erase("");
      for (const std::string& card_model : card_models) {
        v1::Series series = builder.Build(key.variant, card_model, tasks);
        if (!series.entries().empty()) *response.add_series() = std::move(series);
      }
    });
    if (response.series().empty()) ExplainNoHistory(db, request);
    return response;
  });
}

}  // namespace harrow::farm
