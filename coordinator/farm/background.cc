#include "coordinator/farm/background.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "common/facts.h"
#include "common/variant.h"
#include "coordinator/verdict/signature.h"

namespace harrow::farm {
namespace {

// Far enough back to get past other card models and a day's pull requests.
constexpr int kTasksSearched = 200;

std::vector<store::PastTask> AnswersBefore(store::Database& db, const store::SeriesKey& key,
                                           const std::string& card_model, absl::Time before) {
  std::vector<store::PastTask> tasks = store::PastTasks(db, key, before, kTasksSearched);
  std::erase_if(tasks, [&](const store::PastTask& t) { return !t.CountsOn(card_model) || IsMissing(t.outcome); });
  return tasks;
}

void AddMeasurements(store::Database& db, const store::PastTask& task, Measurements& measurements) {
  for (const v1::Case& row : store::CasesOf(db, task.attempt)) {
    if (row.outcome() != v1::OUTCOME_PASS) continue;
    for (const auto& [metric, value] : row.metrics()) {
      if (value > 0) measurements[row.name()][metric].push_back(value);
    }
  }
}

verdict::Precedent PrecedentOf(store::Database& db, const store::PastTask& task) {
  verdict::Precedent precedent = {.job = task.job};
  for (v1::Case& row : store::CasesOf(db, task.attempt)) {
    const std::string name = row.name();
    precedent.cases[name] = std::move(row);
  }
  return precedent;
}

// Where the background has no yardstick yet, and there are at least so many values.
void AddYardsticks(const Measurements& measurements, size_t at_least, const std::string& source,
                   const plan::SuiteSpec& suite, verdict::Background& background) {
  for (const auto& [name, metrics] : measurements) {
    for (const auto& [metric, values] : metrics) {
      if (values.size() < at_least || !suite.lower_is_better().contains(metric)) continue;
      background.yardsticks[name].insert(
          {metric, {verdict::NormOf(values), suite.lower_is_better().at(metric), source}});
    }
  }
}

bool HasJudgedMetric(const plan::SuiteSpec& suite, std::span<const verdict::Attempt> attempts) {
  const auto is_judged = [&](const auto& metric) { return suite.lower_is_better().contains(metric.first); };
  const auto has_one = [&](const v1::Case& row) {
    return std::any_of(row.metrics().begin(), row.metrics().end(), is_judged);
  };
  return std::ranges::any_of(attempts,
                             [&](const auto& attempt) { return std::ranges::any_of(attempt.cases, has_one); });
}

std::set<std::string> SettledSignatures(store::Database& db, RunId run, const std::string& model,
                                        std::span<const verdict::Attempt> attempts) {
  std::set<std::string> signatures;
  for (const verdict::Attempt& attempt : attempts) {
    for (const v1::Case& row : attempt.cases) {
      if (IsFailure(row.outcome())) signatures.insert(verdict::Signature(row, model));
    }
  }
  std::erase_if(signatures, [&](const std::string& signature) {
    const auto [confirmed, flaked] = store::RerunsOf(db, run, signature);
    return !verdict::IsSettled(confirmed, flaked);
  });
  return signatures;
}

}  // namespace

verdict::Background BackgroundOf(store::Database& db, const Standards& standards, const store::TaskSpec& task,
                                 const store::AttemptRecord& witness, std::span<const verdict::Attempt> attempts) {
  const store::AttemptContext context = store::ContextOf(db, witness.row);
  const std::string& card_model = context.device.name();
  const store::SeriesKey key = {standards.suite.name(), task.model, task.variant};
  verdict::Background background = {
      .model = task.model,
      .format = standards.suite.results(),
      .expected = standards.expectations.For(task.model, ParseVariant(task.variant), FactsAt(context, witness.agent))};

  const auto in_baseline =
      standards.baseline ? store::TaskInJob(db, key, *standards.baseline, standards.run_name) : std::nullopt;
  if (standards.baseline && standards.gate == v1::GATE_BASELINE) {
    background.baseline = in_baseline ? PrecedentOf(db, *in_baseline) : verdict::Precedent{.job = *standards.baseline};
  }
  if (std::ranges::any_of(attempts, IsFailure, &verdict::Attempt::outcome)) {
    const std::vector<store::PastTask> past = AnswersBefore(db, key, card_model, standards.submitted_at);
    if (!past.empty() && past.front().verdict != v1::VERDICT_FLAKY) background.last = PrecedentOf(db, past.front());
    background.settled = SettledSignatures(db, standards.run, task.model, attempts);
  }
  // An import has no rerun to confirm a slowdown with.
  if (!witness.agent.empty() && HasJudgedMetric(standards.suite, attempts)) {
    AddYardsticks(MeasurementsBefore(db, key, card_model, standards.job_name, standards.history_ends),
                  verdict::kMinHistory, "its history", standards.suite, background);
    if (in_baseline && in_baseline->CountsOn(card_model)) {
      Measurements measurements;
      AddMeasurements(db, *in_baseline, measurements);
      AddYardsticks(measurements, 1, fmt::format("job {}", in_baseline->job), standards.suite, background);
    }
  }
  return background;
}

Measurements MeasurementsBefore(store::Database& db, const store::SeriesKey& key, const std::string& card_model,
                                const std::string& job_name, absl::Time before) {
  std::vector<store::PastTask> tasks = AnswersBefore(db, key, card_model, before);
  const auto is_own_pass = [&](const auto& t) { return t.job_name == job_name && t.outcome == v1::OUTCOME_PASS; };
  const bool has_own = std::cmp_greater_equal(std::ranges::count_if(tasks, is_own_pass), verdict::kMinHistory);
  std::erase_if(tasks,
                [&](const store::PastTask& t) { return has_own ? !is_own_pass(t) : t.verdict == v1::VERDICT_SLOWER; });
  Measurements measurements;
  for (size_t i = std::min(tasks.size(), verdict::kMaxHistory); i-- > 0;) AddMeasurements(db, tasks[i], measurements);
  return measurements;
}

Values FactsAt(const store::AttemptContext& context, const std::string& agent) {
  return FactsOf(agent, context.labels, context.device);
}

}  // namespace harrow::farm
