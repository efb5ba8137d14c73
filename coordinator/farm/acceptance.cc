// From a job's results to the expectations that would have foreseen them.

#include <algorithm>

#include "coordinator/farm/expectations.h"
#include "coordinator/farm/filters.h"
#include "coordinator/farm/live.h"
#include "coordinator/farm/precedents.h"
#include "coordinator/store/expectations.h"
#include "coordinator/store/results.h"

namespace harrow::farm {
namespace {

// One suite's expectations as they are today.
class Standing {
 public:
  Standing(store::Database& db, const std::string& suite, absl::Time now) {
    for (v1::Expectation& expectation : store::ExpectationsOf(db, suite)) {
      if (HasExpired(expectation, now)) continue;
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

v1::Expectation Foreseeing(const v1::Result& result, const v1::Expectation* standing) {
  v1::Expectation expectation;
  expectation.set_suite(result.suite());
  expectation.set_model(result.model());
  expectation.set_case_(result.case_());
  *expectation.mutable_variant() = result.variant();
  expectation.set_outcome(result.outcome());
  expectation.set_status(result.status());
  if (standing == nullptr) return expectation;
  *expectation.mutable_limits() = standing->limits();
  *expectation.mutable_metrics() = standing->metrics();
  for (auto* figures : {expectation.mutable_limits(), expectation.mutable_metrics()}) {
    for (auto& [name, figure] : *figures) {
      if (result.metrics().contains(name)) figure = result.metrics().at(name);
    }
  }
  return expectation;
}

bool SaysTheSame(const v1::Expectation& standing, const v1::Expectation& fresh) {
  return standing.outcome() == fresh.outcome() && (standing.status().empty() || standing.status() == fresh.status()) &&
         Sorted(standing.limits()) == Sorted(fresh.limits());
}

std::vector<v1::Expectation> ExpectationsFrom(store::Database& db, const v1::AcceptResultsRequest& request,
                                              absl::Time now) {
  v1::Filter filter = request.filter();
  if (filter.verdicts().empty()) {
    for (const auto v : {v1::VERDICT_NEW_FAILURE, v1::VERDICT_FIXED, v1::VERDICT_KNOWN_FAILURE}) filter.add_verdicts(v);
  }
  std::vector<v1::Expectation> accepted;
  std::map<std::string, Standing> suites;
  for (const auto& [task, results] : store::ResultsByTask(db, ResolveFiltered(db, request.job(), filter).id, filter)) {
    const std::optional<store::AttemptRecord> attempt = store::FindAttempt(db, results.front().attempt_id());
    if (!attempt) continue;
    const Values facts = FactsAt(store::ContextOf(db, attempt->row), attempt->agent);
    const Standing& suite = suites.try_emplace(results.front().suite(), db, results.front().suite(), now).first->second;
    const verdict::Expected expected = suite.For(results.front(), facts);
    for (const v1::Result& result : results) {
      const v1::Expectation* standing = expected.For(result.case_());
      v1::Expectation expectation = Foreseeing(result, standing);
      if (IsMissing(result.outcome()) || (standing != nullptr && SaysTheSame(*standing, expectation))) continue;
      Values labels = Sorted(request.labels());
      if (labels.empty()) labels = standing == nullptr ? suite.LabelsFor(facts) : Sorted(standing->labels());
      expectation.mutable_labels()->insert(labels.begin(), labels.end());
      expectation.set_reason(request.reason());
      if (request.has_expires_at()) *expectation.mutable_expires_at() = request.expires_at();
      accepted.push_back(std::move(expectation));
    }
  }
  return accepted;
}

}  // namespace

v1::AcceptResultsResponse AcceptResults(const Call& call, const v1::AcceptResultsRequest& request) {
  const std::vector<v1::Expectation> accepted = call.farm.Read([&](store::Database& db) {
    call.deed.subject = JobSubject(store::ResolveJob(db, request.job()));
    return ExpectationsFrom(db, request, absl::Now());
  });
  if (!request.dry_run()) {
    call.farm.Write([&](Live& live) {
      for (const v1::Expectation& expectation : accepted) StoreExpectation(live, call.caller, expectation);
    });
  }
  v1::AcceptResultsResponse response;
  response.set_total(accepted.size());
  response.mutable_expectations()->Add(accepted.begin(),
                                       accepted.begin() + std::min<ptrdiff_t>(std::ssize(accepted), PageSize(0)));
  return response;
}

}  // namespace harrow::farm
