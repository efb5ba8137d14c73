#include "coordinator/judging/history.h"

#include <algorithm>
#include <set>
#include <utility>

#include "common/model/facts.h"
#include "common/model/variant.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/verdict/signature.h"

namespace harrow::judging {
namespace {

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
  const std::string card_model = context.CardModel();
  const store::SeriesKey key = {criteria.suite.name(), task.model, task.variant};
  verdict::Background background = {
      .model = task.model,
      .format = criteria.suite.results(),
      .expected = criteria.expectations.For(task.model, ParseVariant(task.variant), FactsAt(context, witness.agent)),
      .metrics = verdict::MetricsOf(criteria.suite)};

  if (const std::optional<JobId>& baseline = criteria.lineage.baseline();
      baseline && criteria.gate == v1::GATE_BASELINE) {
    const std::optional<store::PastTask> in_baseline = criteria.lineage.InBaseline(db, key);
    background.baseline =
        in_baseline ? PastResultOf(db, *in_baseline, FailedCases(attempts)) : verdict::PastResult{.job = *baseline};
  }
  if (std::ranges::any_of(attempts, IsFailure, &verdict::Attempt::outcome)) {
    const std::vector<store::PastTask> past = store::AnswersBefore(db, key, card_model, criteria.submitted_at, 1);
    if (!past.empty() && past.front().verdict != v1::VERDICT_FLAKY) background.last = PastResultOf(db, past.front());
    background.settled = SettledSignatures(db, criteria.run, task.model, attempts);
  }
  return background;
}

Values FactsAt(const store::AttemptContext& context, const std::string& agent) {
  return FactsOf(agent, context.labels, context.device);
}

}  // namespace harrow::judging
