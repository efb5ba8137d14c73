#include "coordinator/judging/acceptance.h"

#include <algorithm>
#include <map>
#include <set>

#include "coordinator/judging/history.h"
#include "coordinator/planning/baseline.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/expectations.h"
#include "coordinator/store/results.h"
#include "coordinator/verdict/expectations.h"

namespace harrow::judging {
namespace {

// One suite's expectations as they are today.
class CurrentExpectations {
 public:
  CurrentExpectations(store::Database& db, const std::string& suite, absl::Time now) {
    for (v1::Expectation& expectation : store::ExpectationsOf(db, suite)) {
      if (planning::HasExpired(expectation, now)) continue;
      if (!expectation.source().empty()) scopes_.insert(Sorted(expectation.labels()));
      expectations_.Add(std::move(expectation));
    }
  }

  verdict::Expected For(const v1::Result& result, const Values& facts) const {
    return expectations_.For(result.model(), Sorted(result.variant()), facts);
  }

  // Those of the baseline that covers this device, so that an export has the new row. A failure on one architecture
  // says nothing about another.
  Values LabelsFor(const Values& facts) const {
    const Values* narrowest = nullptr;
    for (const Values& scope : scopes_) {
      const bool fits = std::ranges::includes(facts, scope);
      if (fits && (narrowest == nullptr || scope.size() > narrowest->size())) narrowest = &scope;
    }
    if (narrowest != nullptr) return *narrowest;
    return facts.at("arch").empty() ? Values() : Values{{"arch", facts.at("arch")}};
  }

 private:
  verdict::Expectations expectations_;
  std::set<Values> scopes_;
};

v1::Expectation Foreseeing(const v1::Result& result, const v1::Expectation* current) {
  v1::Expectation expectation;
  expectation.set_suite(result.suite());
  expectation.set_model(result.model());
  expectation.set_case_(result.case_());
  *expectation.mutable_variant() = result.variant();
  expectation.set_outcome(result.outcome());
  expectation.set_status(result.status());
  if (current == nullptr) return expectation;
  *expectation.mutable_limits() = current->limits();
  *expectation.mutable_metrics() = current->metrics();
  for (auto* figures : {expectation.mutable_limits(), expectation.mutable_metrics()}) {
    for (auto& [name, figure] : *figures) {
      if (result.metrics().contains(name)) figure = result.metrics().at(name);
    }
  }
  return expectation;
}

bool SaysTheSame(const v1::Expectation& current, const v1::Expectation& fresh) {
  return current.outcome() == fresh.outcome() && (current.status().empty() || current.status() == fresh.status()) &&
         Sorted(current.limits()) == Sorted(fresh.limits());
}

v1::Filter WithUsualVerdicts(v1::Filter filter) {
  if (!filter.verdicts().empty()) return filter;
  for (const auto v : {v1::VERDICT_NEW_FAILURE, v1::VERDICT_FIXED, v1::VERDICT_KNOWN_FAILURE}) filter.add_verdicts(v);
  return filter;
}

bool LooksSlower(v1::Finding finding) { return finding == v1::FINDING_SLOWER || finding == v1::FINDING_SUSPECT; }

bool HasSlowerGeomean(const store::RunRecord& run, const v1::Result& result, const std::string& metric) {
  return std::ranges::any_of(run.geomeans.all(), [&](const v1::GeomeanVerdict& geomean) {
    return LooksSlower(geomean.finding()) && geomean.suite() == result.suite() && geomean.metric() == metric &&
           Sorted(geomean.variant()) == Sorted(result.variant());
  });
}

bool JudgesMetrics(const plan::RunPlan& run) {
  return std::ranges::any_of(run.stages(), [](const auto& stage) { return !stage.suite().lower_is_better().empty(); });
}

}  // namespace

Slowdowns SlowdownsToAccept(store::Database& db, const store::JobRecord& job, const v1::Filter& filter,
                            const std::string& token, bool is_for_all) {
  Slowdowns slowdowns;
  // A trial is no part of history, so no later job would see it.
  if (job.plan.is_trial() || std::ranges::none_of(job.plan.runs(), JudgesMetrics)) return slowdowns;
  for (const auto& [task, results] : store::ResultsByTask(db, job.id, filter)) {
    const auto plan = std::ranges::find(job.plan.runs(), results.front().run(), &plan::RunPlan::id);
    const store::RunRecord& run = job.runs[plan - job.plan.runs().begin()];
    for (const v1::Result& result : results) {
      store::MeasuredCase measured = {.name = result.case_()};
      *measured.measurements.mutable_all() = result.measurements();
      const uint32_t before = slowdowns.metrics;
      for (v1::Measurement& one : *measured.measurements.mutable_all()) {
        const bool is_done = one.is_accepted_for_all() || (!is_for_all && one.accepted_by() == token);
        const bool is_in_geomean = one.value() > 0 && HasSlowerGeomean(run, result, one.metric());
        if (is_done || !(LooksSlower(one.finding()) || is_in_geomean)) continue;
        one.set_accepted_by(token);
        one.set_is_accepted_for_all(is_for_all);
        ++slowdowns.metrics;
      }
      if (slowdowns.metrics > before) slowdowns.cases.emplace_back(task, std::move(measured));
    }
  }
  return slowdowns;
}

std::vector<v1::Expectation> ExpectationsFrom(store::Database& db, JobId job, const v1::AcceptResultsRequest& request,
                                              absl::FunctionRef<bool(const v1::Result&)> is_chosen, absl::Time now) {
  std::vector<v1::Expectation> accepted;
  std::map<std::string, CurrentExpectations> suites;
  for (const auto& [task, results] : store::ResultsByTask(db, job, WithUsualVerdicts(request.filter()))) {
    const std::optional<store::AttemptRecord> attempt = store::FindAttempt(db, results.front().attempt_id());
    if (!attempt) continue;
    const Values facts = FactsAt(store::ContextOf(db, attempt->row), attempt->agent);
    const CurrentExpectations& suite =
        suites.try_emplace(results.front().suite(), db, results.front().suite(), now).first->second;
    const verdict::Expected expected = suite.For(results.front(), facts);
    for (const v1::Result& result : results) {
      if (!is_chosen(result)) continue;
      const v1::Expectation* current = expected.For(result.case_());
      v1::Expectation expectation = Foreseeing(result, current);
      if (IsMissing(result.outcome()) || (current != nullptr && SaysTheSame(*current, expectation))) continue;
      Values labels = Sorted(request.labels());
      if (labels.empty()) labels = current == nullptr ? suite.LabelsFor(facts) : Sorted(current->labels());
      expectation.mutable_labels()->insert(labels.begin(), labels.end());
      expectation.set_reason(request.reason());
      if (request.has_expires_at()) *expectation.mutable_expires_at() = request.expires_at();
      accepted.push_back(std::move(expectation));
    }
  }
  return accepted;
}

}  // namespace harrow::judging
