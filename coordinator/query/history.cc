#include "coordinator/query/history.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <map>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/short_names.h"
#include "common/model/variant.h"
#include "coordinator/planning/stage.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/history.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/results.h"

namespace harrow::query {
namespace {

constexpr uint32_t kDefaultEntries = 30;
constexpr size_t kTasksToChooseName = 100;

bool IsBadEntry(v1::Outcome outcome, v1::Verdict verdict) {
  // A pass on the rerun is a pass.
  return verdict != v1::VERDICT_FLAKY &&
         (IsFailure(outcome) || verdict == v1::VERDICT_SLOWER || verdict == v1::VERDICT_NEW_FAILURE);
}

// Jobs of another name test other code, so they neither end a failure nor start it. This is the name that matters most
// of those in which the model is broken, or else the latest's. A schedule's matters most, and one that came only once
// does not. The tasks are newest first.
std::string NameToFollow(const std::vector<store::PastTask>& tasks) {
  struct Standing {
    bool is_broken = false;
    bool is_scheduled = false;
    int jobs = 0;

    auto operator<=>(const Standing&) const = default;
  };
  std::map<std::string_view, Standing> names;
  for (const store::PastTask& task : tasks) {
    Standing& name = names[task.job_name];
    if (name.jobs++ == 0) name.is_broken = IsBadEntry(task.outcome, task.verdict) || IsMissing(task.outcome);
    name.is_scheduled |= store::IsSchedule(task.submitter);
  }
  const auto weight = [&](const store::PastTask& task) {
    const Standing& name = names.at(task.job_name);
    return name.is_broken && (name.is_scheduled || name.jobs > 1) ? name : Standing();
  };
  return std::ranges::max_element(tasks, {}, weight)->job_name;
}

class SeriesBuilder {
 public:
  SeriesBuilder(store::Database& db, const v1::GetHistoryRequest& request) : db_(db), request_(request) {}

  v1::Series Build(const store::SeriesKey& key, const std::string& card_model) {
    v1::Series series;
    const Values values = ParseVariant(key.variant);
    series.mutable_variant()->insert(values.begin(), values.end());
    series.set_card_model(card_model);
    const int limit = PageSize(request_.limit() == 0 ? kDefaultEntries : request_.limit());

    // Which name is followed must not depend on how few entries are asked for.
    std::vector<store::PastTask> latest;
    GoBackThrough(key, card_model, request_.job_name(), [&](const store::PastTask& task) {
      if (series.entries_size() < limit) *series.add_entries() = EntryOf(task, series);
      if (latest.size() < kTasksToChooseName) latest.push_back(task);
      return series.entries_size() < limit || (request_.job_name().empty() && latest.size() < kTasksToChooseName);
    });
    if (latest.empty()) return series;
    series.set_followed_name(NameToFollow(latest));
    FindOnset(key, series);
    std::ranges::reverse(*series.mutable_entries());
    return series;
  }

 private:
  void GoBackThrough(const store::SeriesKey& key, const std::string& card_model, const std::string& job_name,
                     absl::FunctionRef<bool(const store::PastTask&)> visit) const {
    store::GoBackThrough(db_, key, job_name, [&](store::PastTask task) {
      return !task.CountsOn(card_model) || !NarrowToCase(task) || visit(task);
    });
  }

  void FindOnset(const store::SeriesKey& key, v1::Series& series) {
    std::optional<store::PastTask> first_missing;
    std::optional<store::PastTask> first_bad;
    std::optional<store::PastTask> last_good;
    bool has_answered = false;
    GoBackThrough(key, series.card_model(), series.followed_name(), [&](const store::PastTask& task) {
      has_answered |= !IsMissing(task.outcome);
      if (!has_answered) first_missing = task;
      // A skip or an error in between says nothing.
      if (IsBadEntry(task.outcome, task.verdict)) {
        first_bad = task;
      } else if (task.outcome == v1::OUTCOME_PASS || task.verdict == v1::VERDICT_FLAKY) {
        last_good = task;
      }
      return !last_good;
    });
    if (first_missing) *series.mutable_first_missing() = EntryOf(*first_missing, series);
    if (first_bad) *series.mutable_first_bad() = EntryOf(*first_bad, series);
    if (first_bad && last_good) *series.mutable_last_good() = EntryOf(*last_good, series);
  }

  // Gives the task the outcome and verdict of the case that was asked for. Returns whether it has that case.
  bool NarrowToCase(store::PastTask& task) const {
    if (request_.case_().empty()) return true;
    const std::optional<v1::Result> result = store::ResultOf(db_, task.task, request_.case_());
    if (!result) return false;
    task.outcome = result->outcome();
    task.verdict = result->verdict();
    return true;
  }

  // Also tells the series which metrics are judged, if it does not know yet.
  v1::Series::Entry EntryOf(const store::PastTask& task, v1::Series& series) {
    v1::Result result = store::ResultOf(db_, task.task, request_.case_()).value_or(v1::Result());
    result.set_outcome(task.outcome);
    result.set_verdict(task.verdict);
    v1::Series::Entry entry;
    entry.set_job_id(task.job);
    entry.set_job_name(task.job_name);
    *entry.mutable_date() = ToProto(task.dated);
    AddSignature(*entry.mutable_result() = result);
    if (!jobs_.contains(task.job)) jobs_[task.job] = store::LoadJob(db_, task.job);
    const store::JobRecord& job = jobs_.at(task.job);
    *entry.mutable_params() = job.plan.params();
    for (int run = 0; run < job.plan.runs_size(); ++run) {
      const plan::RunPlan& plan = job.plan.runs(run);
      for (int position = 0; plan.id() == result.run() && position < plan.stages_size(); ++position) {
        const plan::SuiteSpec& suite = plan.stages(position).suite();
        if (suite.name() != result.suite()) continue;
        if (series.lower_is_better().empty()) *series.mutable_lower_is_better() = suite.lower_is_better();
        for (const auto& [id, need] : planning::NeedsOf(job, run)) Overlay(need->handoff.outputs(), entry);
        Overlay(planning::SetUpStage(job, run, position).params, entry);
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

[[noreturn]] void ExplainNoHistory(store::Database& db, const v1::GetHistoryRequest& request,
                                   const v1::Filter& filter) {
  const Names suites = store::SuitesInHistory(db);
  if (suites.empty()) throw NotFound("there are no results yet; run a job, or bring some with `harrow import`");
  CheckKnown("suite", request.suite(), suites);
  CheckKnown("model", request.model(), store::ModelsInHistory(db, request.suite()));
  std::string lacking = "with the case " + Quoted(request.case_());
  if (!request.variant().empty() && store::CardModelsBySeries(db, filter, "").empty()) {
    lacking = "with the variant " + Quoted(absl::StrJoin(request.variant(), ","));
  } else if (!request.job_name().empty() && store::CardModelsBySeries(db, filter, request.job_name()).empty()) {
    lacking = "in a job named " + Quoted(request.job_name());
  }
  throw NotFound("{} has results, but none {}", Quoted(request.model()), lacking);
}

// By the cases of the model's last few results.
std::string FullCaseName(store::Database& db, const v1::Filter& filter, const std::string& wanted) {
  constexpr int kRecent = 3;
  Names names;
  for (const auto& [key, card_models] : store::CardModelsBySeries(db, filter, "")) {
    for (const store::PastTask& task : store::AnswersBefore(db, key, "", absl::InfiniteFuture(), kRecent)) {
      if (store::ResultOf(db, task.task, wanted)) return wanted;
      store::ForEachCase(db, task.attempt, [&](std::string_view name, v1::Outcome) {
        if (name.ends_with(wanted)) names.emplace_back(name);
      });
    }
  }
  return FullName("case", wanted, names).value_or(wanted);
}

}  // namespace

v1::GetHistoryResponse GetHistory(store::Database& db, v1::GetHistoryRequest request) {
  request.set_suite(FullSuiteName(db, request.suite()));
  v1::Filter filter;
  filter.add_suites(request.suite());
  filter.add_models(request.model());
  *filter.mutable_variant() = request.variant();
  if (!request.case_().empty()) request.set_case_(FullCaseName(db, filter, request.case_()));
  v1::GetHistoryResponse response;
  SeriesBuilder builder(db, request);
  for (auto& [key, card_models] : store::CardModelsBySeries(db, filter, request.job_name())) {
    if (card_models.size() > 1) card_models.erase("");
    for (const std::string& card_model : card_models) {
      v1::Series series = builder.Build(key, card_model);
      if (!series.entries().empty()) *response.add_series() = std::move(series);
    }
  }
  if (response.series().empty()) ExplainNoHistory(db, request, filter);
  return response;
}

}  // namespace harrow::query
