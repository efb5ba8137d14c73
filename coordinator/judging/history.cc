#include "coordinator/judging/history.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/model/facts.h"
#include "common/model/variant.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/verdict/noise.h"
#include "coordinator/verdict/signature.h"

namespace harrow::judging {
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

verdict::PastResult PastResultOf(store::Database& db, const store::PastTask& task, const Names& and_these = {}) {
  verdict::PastResult past = {.job = task.job, .has_task = true};
  for (v1::Case& row : store::FailuresOf(db, task.attempt, and_these)) {
    const std::string name = row.name();
    past.cases[name] = std::move(row);
  }
  return past;
}

Names FailedCases(std::span<const verdict::Attempt> attempts) {
  Names names;
  for (const verdict::Attempt& attempt : attempts) {
    for (const v1::Case& row : attempt.cases) {
      if (IsFailure(row.outcome())) names.push_back(row.name());
    }
  }
  return names;
}

template <typename Visit>
void ForEachReference(const Measurements& measurements, const plan::SuiteSpec& suite, const std::string& source,
                      const Visit& visit) {
  for (const auto& [name, metrics] : measurements) {
    for (const auto& [metric, values] : metrics) {
      if (!suite.lower_is_better().contains(metric)) continue;
      visit(name, metric, values.size(),
            verdict::Reference{verdict::NormOf(values), suite.lower_is_better().at(metric), source});
    }
  }
}

// Under the baseline gate, history ends with the baseline: jobs that have failed since do not become the norm, and
// naming a slower job as the baseline accepts its level.
void AddReferences(store::Database& db, const Criteria& criteria, const store::SeriesKey& key,
                   const std::string& card_model, const store::PastTask* baseline, verdict::Background& background) {
  const bool is_gated = baseline != nullptr && criteria.gate == v1::GATE_BASELINE;
  // A rerun's metrics are judged as its original's were, or rerunning would make a slowdown the norm.
  const absl::Time end = is_gated ? baseline->dated + absl::Milliseconds(1) : criteria.lineage.first_submitted_at();
  ForEachReference(MeasurementsBefore(db, key, card_model, criteria.job_name, end), criteria.suite, "its history",
                   [&](const auto& name, const auto& metric, size_t values, const verdict::Reference& reference) {
                     if (values >= verdict::kMinHistory) background.references[name][metric] = reference;
                   });
  if (baseline == nullptr) return;
  Measurements measurements;
  AddMeasurements(db, *baseline, measurements);
  ForEachReference(measurements, criteria.suite, fmt::format("job {}", baseline->job),
                   [&](const auto& name, const auto& metric, size_t /*values*/, const verdict::Reference& reference) {
                     verdict::Reference& chosen =
                         background.references[name].try_emplace(metric, reference).first->second;
                     if (is_gated && chosen.norm.IsWorse(reference.norm.usual, chosen.lower_is_better)) {
                       chosen = reference;
                     }
                   });
}

bool HasJudgedMetric(const plan::SuiteSpec& suite, std::span<const verdict::Attempt> attempts) {
  const auto is_judged = [&](const auto& metric) { return suite.lower_is_better().contains(metric.first); };
  const auto has_one = [&](const v1::Case& row) { return std::ranges::any_of(row.metrics(), is_judged); };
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

verdict::Background BackgroundOf(store::Database& db, const Criteria& criteria, const store::TaskSpec& task,
                                 const store::AttemptRecord& witness, std::span<const verdict::Attempt> attempts) {
  const store::AttemptContext context = store::ContextOf(db, witness.row);
  const std::string& card_model = context.device.name();
  const store::SeriesKey key = {criteria.suite.name(), task.model, task.variant};
  verdict::Background background = {
      .model = task.model,
      .format = criteria.suite.results(),
      .expected = criteria.expectations.For(task.model, ParseVariant(task.variant), FactsAt(context, witness.agent))};

  const std::optional<store::PastTask> in_baseline = criteria.lineage.InBaseline(db, key);
  if (const std::optional<JobId>& baseline = criteria.lineage.baseline();
      baseline && criteria.gate == v1::GATE_BASELINE) {
    background.baseline =
        in_baseline ? PastResultOf(db, *in_baseline, FailedCases(attempts)) : verdict::PastResult{.job = *baseline};
  }
  if (std::ranges::any_of(attempts, IsFailure, &verdict::Attempt::outcome)) {
    const std::vector<store::PastTask> past = AnswersBefore(db, key, card_model, criteria.submitted_at);
    if (!past.empty() && past.front().verdict != v1::VERDICT_FLAKY) background.last = PastResultOf(db, past.front());
    background.settled = SettledSignatures(db, criteria.run, task.model, attempts);
  }
  // An import has no rerun to confirm a slowdown with.
  if (!witness.agent.empty() && HasJudgedMetric(criteria.suite, attempts)) {
    const bool is_comparable = in_baseline && in_baseline->CountsOn(card_model);
    AddReferences(db, criteria, key, card_model, is_comparable ? &*in_baseline : nullptr, background);
  }
  return background;
}

Measurements MeasurementsBefore(store::Database& db, const store::SeriesKey& key, const std::string& card_model,
                                const std::string& job_name, absl::Time before) {
  std::vector<store::PastTask> tasks = AnswersBefore(db, key, card_model, before);
  std::erase_if(tasks, [](const store::PastTask& t) { return t.is_rerun; });
  const auto is_own = [&](const store::PastTask& t) { return t.job_name == job_name && t.outcome == v1::OUTCOME_PASS; };
  const auto is_slower = [](const store::PastTask& t) { return t.verdict == v1::VERDICT_SLOWER; };
  const auto own_accepted = std::ranges::count_if(tasks, [&](const auto& t) { return is_own(t) && !is_slower(t); });
  const bool has_own = std::cmp_greater_equal(own_accepted, verdict::kMinHistory);
  std::erase_if(tasks, [&](const store::PastTask& t) { return has_own ? !is_own(t) : is_slower(t); });
  Measurements measurements;
  for (size_t i = std::min(tasks.size(), verdict::kMaxHistory); i-- > 0;) AddMeasurements(db, tasks[i], measurements);
  return measurements;
}

Values FactsAt(const store::AttemptContext& context, const std::string& agent) {
  return FactsOf(agent, context.labels, context.device);
}

}  // namespace harrow::judging
