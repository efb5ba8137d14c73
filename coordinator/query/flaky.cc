#include "coordinator/query/flaky.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "common/base/times.h"
#include "common/model/variant.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/history.h"
#include "coordinator/store/results.h"
#include "coordinator/verdict/signature.h"

namespace harrow::query {
namespace {

constexpr absl::Duration kDefaultWindow = absl::Hours(30 * 24);
// One failure between two passes may be a real fault, soon reverted.
constexpr uint32_t kMinLoneFailures = 2;

// The tasks that failed between two that passed on the same card model, each with those two.
using Neighbours = std::array<const store::PastTask*, 2>;
std::map<TaskId, Neighbours> LoneFailures(const std::vector<store::PastTask>& tasks) {
  std::map<std::string, std::vector<const store::PastTask*>> by_card;
  for (const store::PastTask& task : tasks) {
    if (task.outcome == v1::OUTCOME_PASS || IsFailure(task.outcome)) by_card[task.card_model].push_back(&task);
  }
  std::map<TaskId, Neighbours> lone;
  for (const auto& [card, answers] : by_card) {
    for (size_t i = 1; i + 1 < answers.size(); ++i) {
      if (IsFailure(answers[i]->outcome) && !IsFailure(answers[i - 1]->outcome) &&
          !IsFailure(answers[i + 1]->outcome)) {
        lone[answers[i]->task] = {answers[i - 1], answers[i + 1]};
      }
    }
  }
  return lone;
}

// Those of the failures that passed in both neighbours. Another, such as a file's import error, has failed every time.
std::set<std::string> LoneCases(store::Database& db, const Neighbours& neighbours,
                                const std::vector<v1::Result>& failures) {
  // The unnamed case is the task's, unless named ones explain its failure.
  if (failures.size() == 1 && failures.front().case_().empty()) return {""};
  std::map<std::string, size_t, std::less<>> passes;
  for (const v1::Result& failure : failures) passes[failure.case_()] = 0;
  for (const store::PastTask* neighbour : neighbours) {
    store::ForEachCase(db, neighbour->attempt, [&](std::string_view name, v1::Outcome outcome) {
      const auto count = passes.find(name);
      if (count != passes.end() && outcome == v1::OUTCOME_PASS) ++count->second;
    });
  }
  std::set<std::string> names;
  for (const auto& [name, count] : passes) {
    if (count == neighbours.size()) names.insert(name);
  }
  return names;
}

void AddFlakyCases(store::Database& db, const store::SeriesKey& key, const std::vector<store::PastTask>& tasks,
                   std::vector<v1::FlakyCase>& found) {
  const std::map<TaskId, Neighbours> lone = LoneFailures(tasks);
  std::map<std::string, v1::FlakyCase> cases;
  for (const store::PastTask& task : tasks) {
    // A task's verdict is its worst case's, so a worse one can hide a flake.
    const bool may_have_flaked = task.verdict == v1::VERDICT_FLAKY || task.verdict == v1::VERDICT_NEW_FAILURE ||
                                 task.verdict == v1::VERDICT_MISSING;
    if (!may_have_flaked && !lone.contains(task.task)) continue;
    const std::vector<v1::Result> results = store::FailedOrFlaky(db, task.task);
    const std::set<std::string> lone_cases =
        lone.contains(task.task) ? LoneCases(db, lone.at(task.task), results) : std::set<std::string>();
    for (const v1::Result& result : results) {
      const bool is_flaky = result.verdict() == v1::VERDICT_FLAKY;
      if (!is_flaky && !lone_cases.contains(result.case_())) continue;
      v1::FlakyCase& entry = cases[result.case_()];
      is_flaky ? entry.set_flaky(entry.flaky() + 1) : entry.set_lone_failures(entry.lone_failures() + 1);
      entry.set_last_job_id(task.job);
      entry.set_last_failure(IsFailure(result.outcome()) ? verdict::Describe(CaseOf(result)) : result.note());
    }
  }
  const Values variant = ParseVariant(key.variant);
  for (auto& [name, entry] : cases) {
    if (entry.flaky() == 0 && entry.lone_failures() < kMinLoneFailures) continue;
    entry.set_suite(key.suite);
    entry.mutable_variant()->insert(variant.begin(), variant.end());
    entry.set_model(key.model);
    entry.set_case_(name);
    entry.set_jobs(tasks.size());
    found.push_back(std::move(entry));
  }
}

}  // namespace

v1::ListFlakyResponse ListFlaky(store::Database& db, const v1::ListFlakyRequest& request) {
  const absl::Time since = request.has_since() ? FromProto(request.since()) : absl::Now() - kDefaultWindow;
  v1::Filter filter = request.filter();
  for (std::string& suite : *filter.mutable_suites()) suite = FullSuiteName(db, suite);
  std::vector<v1::FlakyCase> found;
  bool has_results = false;
  store::ForEachSeries(db, filter, since, request.job_name(), [&](const auto& key, const auto& tasks) {
    has_results = true;
    AddFlakyCases(db, key, tasks, found);
  });
  for (const std::string& suite : filter.suites()) CheckKnown("suite", suite, store::SuitesInHistory(db));
  // A misspelt filter would otherwise look like good news.
  if (!has_results && (filter.ByteSizeLong() > 0 || !request.job_name().empty())) {
    throw NotFound("no result since {} matches; check the filters, or look further back with --since",
                   absl::FormatTime("%Y-%m-%d", since, absl::UTCTimeZone()));
  }
  std::ranges::stable_sort(found, std::greater(), [](const auto& c) { return c.flaky() + c.lone_failures(); });
  v1::ListFlakyResponse response;
  response.set_total(found.size());
  found.resize(std::min<size_t>(found.size(), PageSize(0)));
  for (v1::FlakyCase& entry : found) *response.add_cases() = std::move(entry);
  return response;
}

}  // namespace harrow::query
