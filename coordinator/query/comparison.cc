#include "coordinator/query/comparison.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <span>
#include <unordered_map>

#include "common/model/measurement.h"
#include "common/model/variant.h"
#include "coordinator/judging/levels.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/history.h"
#include "coordinator/store/results.h"
#include "coordinator/verdict/change.h"
#include "coordinator/verdict/level.h"

namespace harrow::query {
namespace {

using TaskRows = std::vector<v1::Result>;

// One task in both jobs. Either can be null.
struct TaskPair {
  const TaskRows* before = nullptr;
  const TaskRows* after = nullptr;

  const v1::Result& Any() const { return (after == nullptr ? before : after)->front(); }
};

store::SeriesKey SeriesOf(const v1::Result& result) {
  return {result.suite(), result.model(), FormatVariant(Sorted(result.variant()))};
}

// Run ids need not agree, as between an import and a nightly. They only decide where a job has a task twice.
std::vector<TaskPair> PairTasks(const std::vector<store::TaskResults>& before,
                                const std::vector<store::TaskResults>& after) {
  std::vector<TaskPair> pairs;
  std::map<store::SeriesKey, std::vector<size_t>> positions;
  for (const auto& [task, rows] : after) {
    positions[SeriesOf(rows.front())].push_back(pairs.size());
    pairs.push_back({.after = &rows});
  }
  const auto pair_up = [&](const TaskRows& rows, bool needs_same_run) {
    for (const size_t position : positions[SeriesOf(rows.front())]) {
      TaskPair& pair = pairs[position];
      if (pair.before != nullptr || (needs_same_run && pair.Any().run() != rows.front().run())) continue;
      pair.before = &rows;
      return true;
    }
    return false;
  };
  std::vector<const TaskRows*> left_over;
  for (const auto& [task, rows] : before) {
    if (!pair_up(rows, true)) left_over.push_back(&rows);
  }
  for (const TaskRows* rows : left_over) {
    if (!pair_up(*rows, false)) pairs.push_back({.before = rows});
  }
  return pairs;
}

const v1::Result* WholeModelRow(const TaskRows* rows) {
  if (rows == nullptr) return nullptr;
  const auto found = std::ranges::find(*rows, "", &v1::Result::case_);
  return found == rows->end() ? nullptr : &*found;
}

bool WasCutShort(const TaskRows* rows) {
  const v1::Result* whole = WholeModelRow(rows);
  return whole != nullptr && (IsFailure(whole->outcome()) || IsMissing(whole->outcome()));
}

// Stands for a task that has only named cases, beside one whose process died: it ran to its end.
v1::Result RanToItsEnd(const v1::Result& any) {
  v1::Result whole = any;
  whole.set_outcome(v1::OUTCOME_PASS);
  whole.set_verdict(v1::VERDICT_OK);
  whole.clear_note();
  whole.clear_case_();
  whole.clear_status();
  whole.clear_message();
  whole.clear_metrics();
  return whole;
}

// A cause's signature names the limits, and not the values.
bool BreaksOtherLimits(const v1::Result& before, const v1::Result& after) {
  return BreaksLimit(after) && (!BreaksLimit(before) || CauseSignature(before) != CauseSignature(after));
}

std::optional<double> Measured(const v1::Result* result, const std::string& metric) {
  if (result == nullptr || result->outcome() != v1::OUTCOME_PASS || !result->metrics().contains(metric)) return {};
  const double value = result->metrics().at(metric);
  return value > 0 ? std::optional(value) : std::nullopt;
}

class Comparison {
 public:
  Comparison(store::Database& db, const store::JobRecord& before, const store::JobRecord& after)
      : db_(db), after_(after) {
    for (const store::JobRecord* job : {&before, &after}) {
      for (const plan::RunPlan& run : job->plan.runs()) {
        for (const plan::StagePlan& stage : run.stages()) suites_[stage.suite().name()] = &stage.suite();
      }
    }
  }

  void AddTask(TaskPair pair) {
    AddToGeomeans(pair);
    history_.reset();
    std::unordered_map<std::string_view, const v1::Result*> earlier;
    for (const v1::Result& row : RowsOf(pair.before)) earlier[row.case_()] = &row;
    // Cases that a dead process never reached are neither added nor removed: its death is the change.
    for (const v1::Result& row : RowsOf(pair.after)) {
      if (const auto match = earlier.extract(row.case_())) {
        AddCase(match.mapped(), &row);
      } else if (pair.before != nullptr && row.case_().empty() && WasCutShort(pair.after)) {
        const v1::Result whole = RanToItsEnd(pair.before->front());
        AddCase(&whole, &row);
      } else if (!WasCutShort(pair.before) || IsFailure(row.outcome())) {
        AddCase(nullptr, &row);
      }
    }
    for (const v1::Result& row : RowsOf(pair.before)) {
      if (!earlier.contains(row.case_())) continue;
      if (pair.after != nullptr && row.case_().empty() && WasCutShort(pair.before)) {
        const v1::Result whole = RanToItsEnd(pair.after->front());
        AddCase(&row, &whole);
      } else if (!WasCutShort(pair.after)) {
        AddCase(&row, nullptr);
      }
    }
  }

  Differences Finish(const v1::Filter& filter) && {
    std::erase_if(changes_, [&](const v1::Change& change) { return !MatchesNew(filter, change.new_result()); });
    std::ranges::stable_sort(changes_, {}, &v1::Change::kind);
    Differences differences = {.changes = std::move(changes_), .compared = compared_};
    for (auto& [key, geomean] : geomeans_) {
      if (geomean.models().empty()) continue;
      geomean.set_old_value(std::exp(geomean.old_value() / geomean.models_size()));
      geomean.set_new_value(std::exp(geomean.new_value() / geomean.models_size()));
      differences.geomeans.push_back(std::move(geomean));
    }
    return differences;
  }

 private:
  static std::span<const v1::Result> RowsOf(const TaskRows* rows) {
    return rows == nullptr ? std::span<const v1::Result>() : *rows;
  }

  static bool MatchesNew(const v1::Filter& filter, const v1::Result& result) {
    const auto allows = [](const auto& wanted, const auto& value) {
      return wanted.empty() || std::ranges::count(wanted, value) > 0;
    };
    return allows(filter.outcomes(), result.outcome()) && allows(filter.verdicts(), result.verdict()) &&
           allows(filter.agents(), result.agent());
  }

  void AddCase(const v1::Result* before, const v1::Result* after) {
    const plan::SuiteSpec& suite = *suites_.at((after == nullptr ? before : after)->suite());
    const v1::Case old_row = before == nullptr ? v1::Case() : CaseOf(*before);
    const v1::Case new_row = after == nullptr ? v1::Case() : CaseOf(*after);
    const v1::ChangeKind kind = verdict::ChangeBetween(before == nullptr ? nullptr : &old_row,
                                                       after == nullptr ? nullptr : &new_row, suite.results());
    if (kind != v1::CHANGE_KIND_UNSPECIFIED) AddChange(kind, before, after, "");
    if (before == nullptr || after == nullptr) return;
    ++compared_;
    if (kind == v1::CHANGE_KIND_UNSPECIFIED && BreaksOtherLimits(*before, *after)) {
      AddChange(v1::CHANGE_KIND_REGRESSION, before, after, "");
    }
    for (const auto& [name, metric] : verdict::MetricsOf(suite)) AddMetric(*before, *after, name, metric);
  }

  void AddMetric(const v1::Result& before, const v1::Result& after, const std::string& name,
                 const verdict::Metric& metric) {
    const std::optional<double> old_value = Measured(&before, name);
    const std::optional<double> new_value = Measured(&after, name);
    if (!old_value || !new_value) return;
    const double worsening = metric.Worsening(*old_value, *new_value);
    const auto differs = [&](std::span<const verdict::Point> history) {
      const v1::Level level = verdict::LevelAt(*old_value, 0, v1::LEVEL_ORIGIN_UNSPECIFIED, history, metric);
      return verdict::Exceeds(std::abs(worsening), metric.own_tolerance ? level.band() : level.limit());
    };
    const auto judged = std::ranges::find(after.measurements(), name, &v1::Measurement::metric);
    const bool is_confirmed = judged != after.measurements().end() && judged->finding() == v1::FINDING_SLOWER &&
                              verdict::Exceeds(worsening, metric.tolerance());
    if (!is_confirmed) {
      // History only widens the limit, so most rows need none.
      if (!differs({})) return;
      if (!history_) {
        history_ =
            judging::UsualHistories(db_, SeriesOf(after), after.card_model(), after_.submitted_at, after_.plan.name());
      }
      if (!differs((*history_)[{after.case_(), name}])) return;
    }
    AddChange(worsening > 0 ? v1::CHANGE_KIND_SLOWER : v1::CHANGE_KIND_FASTER, &before, &after, name);
  }

  void AddChange(v1::ChangeKind kind, const v1::Result* before, const v1::Result* after, const std::string& metric) {
    v1::Change& change = changes_.emplace_back();
    change.set_kind(kind);
    change.set_metric(metric);
    if (before != nullptr) *change.mutable_old_result() = *before;
    if (after != nullptr) *change.mutable_new_result() = *after;
  }

  // Until Finish, the values are sums of logarithms.
  void AddToGeomeans(const TaskPair& pair) {
    const v1::Result& any = pair.Any();
    for (const auto& [metric, lower_is_better] : suites_.at(any.suite())->lower_is_better()) {
      const std::string variant = FormatVariant(Sorted(any.variant()));
      const std::string& run = runs_.try_emplace({any.suite(), variant}, any.run()).first->second;
      v1::Geomean& geomean = geomeans_[{pair.after == nullptr ? run : any.run(), any.suite(), variant, metric}];
      if (geomean.metric().empty()) {
        geomean.set_run(any.run());
        geomean.set_suite(any.suite());
        *geomean.mutable_variant() = any.variant();
        geomean.set_metric(metric);
        geomean.set_lower_is_better(lower_is_better);
      }
      const std::optional<double> old_value = Measured(WholeModelRow(pair.before), metric);
      const std::optional<double> new_value = Measured(WholeModelRow(pair.after), metric);
      if (old_value && new_value) {
        geomean.add_models(any.model());
        geomean.set_old_value(geomean.old_value() + std::log(*old_value));
        geomean.set_new_value(geomean.new_value() + std::log(*new_value));
      } else {
        geomean.add_left_out(any.model());
      }
    }
  }

  store::Database& db_;
  const store::JobRecord& after_;
  std::map<std::string, const plan::SuiteSpec*> suites_;
  // For each suite and variant, the first of the new job's runs to have it, which answers for removed models.
  std::map<Names, std::string> runs_;
  std::map<Names, v1::Geomean> geomeans_;
  // Of the task in hand, once one of its cases has needed it.
  std::optional<judging::Histories> history_;
  std::vector<v1::Change> changes_;
  uint32_t compared_ = 0;
};

// Without the rows that only say how a task ended: where it died, its death is the one change.
std::vector<store::TaskResults> ReportedResults(store::Database& db, JobId job, const v1::Filter& filter) {
  std::vector<store::TaskResults> tasks = store::ResultsByTask(db, job, filter);
  for (auto& [task, rows] : tasks) {
    if (rows.size() == 1) continue;
    const bool was_cut_short = WasCutShort(&rows);
    std::erase_if(rows, [&](const v1::Result& row) {
      return row.case_().empty() ? row.verdict() == v1::VERDICT_FIXED && row.metrics().empty()
                                 : was_cut_short && row.outcome() == v1::OUTCOME_NOT_RUN;
    });
  }
  return tasks;
}

}  // namespace

Differences DifferencesOf(store::Database& db, const store::JobRecord& before, const store::JobRecord& after,
                          const v1::Filter& filter) {
  v1::Filter tasks = filter;
  tasks.clear_outcomes();
  tasks.clear_verdicts();
  tasks.clear_agents();
  // A run that only the new job has by that name is still compared with the old job's tasks.
  v1::Filter old_tasks = tasks;
  const auto is_chosen = [&](const plan::RunPlan& run) { return std::ranges::count(tasks.runs(), run.id()) > 0; };
  if (std::ranges::none_of(before.plan.runs(), is_chosen)) old_tasks.clear_runs();
  const auto old_results = ReportedResults(db, before.id, old_tasks);
  const auto new_results = ReportedResults(db, after.id, tasks);

  Comparison comparison(db, before, after);
  for (const TaskPair& pair : PairTasks(old_results, new_results)) comparison.AddTask(pair);
  return std::move(comparison).Finish(filter);
}

}  // namespace harrow::query
