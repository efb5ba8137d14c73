#include "coordinator/api/expectations.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <map>
#include <set>
#include <span>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/project.h"
#include "common/model/variant.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/judging/acceptance.h"
#include "coordinator/planning/baseline.h"
#include "coordinator/planning/placement.h"
#include "coordinator/query/filters.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/expectations.h"
#include "coordinator/store/history.h"
#include "coordinator/store/suites.h"

namespace harrow::api {
namespace {

using ExpectationList = std::vector<v1::Expectation>;

constexpr size_t kMaxReasonBytes = 2000;
// About a tenth of a second.
constexpr size_t kRowsPerStep = 20'000;

void CheckExpectation(const v1::Expectation& expectation) {
  CheckSuiteName(expectation.suite());
  CheckModelName(expectation.model());
  if (Word(expectation.outcome()).empty() || IsMissing(expectation.outcome())) {
    throw InvalidInput("{} can be expected to pass, skip, fail, timeout or crash; a missing result is never expected",
                       Quoted(expectation.model()));
  }
  for (const auto& [name, limit] : expectation.limits()) {
    if (!std::isfinite(limit)) throw InvalidInput("the limit on {} must be a number", Quoted(name));
  }
  if (expectation.reason().size() > kMaxReasonBytes) {
    throw InvalidInput("a reason is at most {} bytes; link to the rest", kMaxReasonBytes);
  }
}

void UseFullSuiteNames(store::Database& db, ExpectationList& expectations) {
  Values full_names;
  for (v1::Expectation& expectation : expectations) {
    const auto [full, is_new] = full_names.try_emplace(expectation.suite());
    if (is_new) full->second = query::FullSuiteName(db, expectation.suite());
    expectation.set_suite(full->second);
  }
}

// Refuses a variant that the suite cannot have. Returns warnings about what may never apply.
Names CheckAgainstSuite(store::Database& db, const std::string& name, const ExpectationList& expectations) {
  const std::string stored(WithoutProject(name));
  if (!store::FindSpec(db, stored)) {
    return {fmt::format("suite {} is not stored, so its axes and models are unchecked", name)};
  }
  const auto [spec, lists] = store::LoadSuite(db, stored);
  if (spec.has_source() && name == stored) {
    throw InvalidInput(
        "suite {0} has no results yet to tell the project by; name it, as in {0}@example.org/team/project", name);
  }
  std::map<std::string, Names> axes;
  for (const auto& axis : spec.axes()) axes[axis.name()] = {axis.values().begin(), axis.values().end()};
  std::set<std::string> listed = {name};
  for (const auto& [list, models] : lists) listed.insert(models.begin(), models.end());

  std::set<std::string> unlisted;
  for (const v1::Expectation& expectation : expectations) {
    if (expectation.suite() != name) continue;
    for (const auto& [axis, value] : expectation.variant()) {
      query::CheckKnown("axis", axis, KeysOf(axes));
      query::CheckKnown(axis, value, axes[axis]);
    }
    if (!listed.contains(expectation.model())) unlisted.insert(expectation.model());
  }
  const bool has_no_models_yet = spec.has_lists() && listed.size() == 1;
  if (unlisted.empty() || has_no_models_yet || spec.has_discover()) return {};
  return {fmt::format("no list of suite {} has {}{}", name, Quoted(*unlisted.begin()),
                      unlisted.size() > 1 ? " or " + Count(unlisted.size() - 1, "other model") : "")};
}

Names WarningsOn(store::Database& db, const ExpectationList& expectations, absl::Time now) {
  std::set<std::string> suites;
  scheduler::Selector labels;
  std::set<std::pair<std::string, std::string>> seen;
  for (const v1::Expectation& expectation : expectations) {
    suites.insert(expectation.suite());
    for (const auto& [label, value] : expectation.labels()) {
      if (seen.emplace(label, value).second) (*labels.mutable_facts())[label].add_values(value);
    }
  }
  Names warnings;
  for (const std::string& suite : suites) {
    std::ranges::move(CheckAgainstSuite(db, suite, expectations), std::back_inserter(warnings));
  }
  for (const std::string& choice : planning::ChoicesNobodyHas(labels, planning::KnownDevices(db))) {
    warnings.push_back("no known device has " + choice);
  }
  if (std::ranges::any_of(expectations,
                          [&](const auto& expectation) { return planning::HasExpired(expectation, now); })) {
    warnings.emplace_back("the expiry has already passed");
  }
  return warnings;
}

// The stored expectations from the same files that `expectations` has no successor for.
std::vector<v1::Expectation> DroppedFromSources(store::Database& db, const ExpectationList& expectations) {
  const auto key_of = [](const v1::Expectation& e) {
    return Names{e.suite(), FormatVariant(Sorted(e.labels())), e.model(), e.case_(),
                 FormatVariant(Sorted(e.variant()))};
  };
  std::map<std::string, std::set<std::pair<std::string, Values>>> sources;
  std::set<Names> successors;
  for (const v1::Expectation& e : expectations) {
    if (!e.source().empty()) sources[e.suite()].emplace(e.source(), Sorted(e.labels()));
    successors.insert(key_of(e));
  }
  std::vector<v1::Expectation> dropped;
  for (const auto& [suite, of_suite] : sources) {
    for (v1::Expectation& old : store::ExpectationsOf(db, suite)) {
      if (of_suite.contains({old.source(), Sorted(old.labels())}) && !successors.contains(key_of(old))) {
        dropped.push_back(std::move(old));
      }
    }
  }
  return dropped;
}

// Signs `added` with the caller's name, stores them, removes `dropped`, and ends with `finish`. A large change takes
// several transactions, so that others' writes go in between. Each is safe to repeat.
void ChangeExpectations(const Call& call, std::span<const v1::Expectation> added,
                        std::span<const v1::Expectation> dropped,
                        const std::function<void(store::Database&)>& finish = {}) {
  std::ranges::for_each(added, CheckExpectation);
  const size_t rows = added.size() + dropped.size();
  size_t next = 0;
  const auto step = [&](engine::Transaction& tx) {
    for (const size_t end = std::min(next + kRowsPerStep, rows); next < end; ++next) {
      if (next < added.size()) {
        v1::Expectation expectation = added[next];
        expectation.set_set_by(call.caller.name);
        *expectation.mutable_set_at() = ToProto(tx.now);
        store::PutExpectation(tx.db, expectation);
      } else {
        store::DeleteExpectation(tx.db, dropped[next - added.size()]);
      }
    }
    if (next == rows && finish) finish(tx.db);
  };
  // The first is the one that is audited, so that a change which is interrupted is on record too.
  call.Write(step);
  while (next < rows) call.WriteStep(step);
}

void CheckSubmitterMayAccept(const auth::Caller& caller, const store::JobRecord& job,
                             const v1::AcceptResultsResponse& found) {
  if (job.submitted_by != caller.name) {
    throw PermissionDenied(
        "job {} is {}'s; only that token can accept its lost cases and slowdowns, and only an admin its failures",
        job.id, job.submitted_by);
  }
  if (found.lost() + found.slowdowns() == 0 && found.left_for_admin() > 0) {
    throw PermissionDenied("job {} has no lost case or slowdown, and only an admin can accept failures", job.id);
  }
}

// One that has passed needs no acceptance for that.
bool CanBeBaseline(const store::JobRecord& job) {
  const bool went_wrong = job.state == v1::STATE_FAILED || job.state == v1::STATE_INCOMPLETE;
  return went_wrong && !job.plan.is_partial() && !job.plan.is_trial();
}

// As a baseline, a job would also excuse the failures that were left out, and go on after an expiry.
bool IsForAllAndForGood(const v1::AcceptResultsRequest& request) {
  return request.filter().ByteSizeLong() == 0 && request.cause().empty() && !request.has_expires_at();
}

}  // namespace

v1::SetExpectationsResponse SetExpectations(const Call& call, const v1::SetExpectationsRequest& request) {
  if (request.expectations().empty()) throw InvalidInput("the request has no expectations");
  v1::SetExpectationsResponse response;
  std::vector<v1::Expectation> added(request.expectations().begin(), request.expectations().end());
  std::vector<v1::Expectation> dropped;
  call.data.Read([&](store::Database& db) {
    UseFullSuiteNames(db, added);
    for (const std::string& warning : WarningsOn(db, added, absl::Now())) response.add_warnings(warning);
    if (request.replace_sources()) dropped = DroppedFromSources(db, added);
  });
  response.set_removed(dropped.size());
  ChangeExpectations(call, added, dropped);
  return response;
}

v1::DeleteExpectationsResponse DeleteExpectations(const Call& call, const v1::DeleteExpectationsRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    for (const v1::Expectation& expectation : request.expectations()) {
      if (store::DeleteExpectation(tx.db, expectation)) continue;
      throw NotFound("{} has no expectation with that case, variant and labels; `harrow expect list` shows them",
                     Quoted(expectation.model()));
    }
  });
  return {};
}

v1::AcceptResultsResponse AcceptResults(const Call& call, const v1::AcceptResultsRequest& request) {
  const v1::Filter& filter = request.filter();
  const bool is_admin = call.caller.role == v1::ROLE_ADMIN;
  const bool is_for_any_cause = request.cause().empty();
  const auto is_chosen = [&](const v1::Result& result) {
    return is_for_any_cause || query::CauseSignature(result) == request.cause();
  };
  v1::AcceptResultsResponse response;
  std::vector<v1::Expectation> accepted;
  judging::Slowdowns slowdowns;
  const store::JobRecord job = call.data.Read([&](store::Database& db) {
    store::JobRecord found = query::ResolveFiltered(db, request.job(), call.caller.name, filter);
    accepted = judging::ExpectationsFrom(db, found.id, request, is_chosen, absl::Now());
    if (!is_for_any_cause) return found;
    response.set_lost(store::CountLostCases(db, found.id, filter));
    slowdowns = judging::SlowdownsToAccept(db, found, filter, call.caller.name, is_admin);
    response.set_slowdowns(slowdowns.metrics);
    return found;
  });
  call.audit.subject = JobSubject(job.id);
  if (response.lost() + response.slowdowns() > 0 && (request.has_expires_at() || !request.labels().empty())) {
    if (accepted.empty() || !is_admin) {
      throw InvalidInput("lost cases and slowdowns are accepted for good; leave out --expires and --label");
    }
    response.clear_lost();
    response.clear_slowdowns();
    slowdowns = {};
  }
  if (!is_admin) {
    response.set_left_for_admin(std::ranges::count_if(accepted, IsFailure, &v1::Expectation::outcome));
    CheckSubmitterMayAccept(call.caller, job, response);
    accepted.clear();
  }
  response.set_is_baseline(is_admin && CanBeBaseline(job) && IsForAllAndForGood(request));
  if (!request.dry_run()) {
    ChangeExpectations(call, accepted, {}, [&](store::Database& db) {
      if (response.lost() > 0) store::AcceptLostCases(db, job.id, filter, is_admin ? "" : call.caller.name);
      for (const auto& [task, measured] : slowdowns.cases) store::SetMeasurements(db, task, measured);
      if (response.is_baseline()) store::AcceptJob(db, job.id);
    });
  }
  response.set_total(accepted.size());
  response.mutable_expectations()->Add(
      accepted.begin(), accepted.begin() + std::min<ptrdiff_t>(std::ssize(accepted), query::PageSize(0)));
  return response;
}

v1::ListExpectationsResponse ListExpectations(const Call& call, const v1::ListExpectationsRequest& request) {
  auto page = call.data.Read([&](store::Database& db) {
    const std::string suite = query::FullSuiteName(db, request.suite());
    if (!suite.empty()) {
      Names suites = store::SuiteNames(db);
      std::ranges::move(store::ProjectsInHistory(db, std::string(WithoutProject(suite))), std::back_inserter(suites));
      std::ranges::move(store::SuitesWithExpectations(db), std::back_inserter(suites));
      query::CheckKnown("suite", suite, suites);
    }
    return store::ListExpectations(db, suite, request.model(), query::PageSize(request.page_size()),
                                   request.page_token());
  });
  v1::ListExpectationsResponse response;
  *response.mutable_expectations() = std::move(page.rows);
  response.set_next_page_token(page.next_token);
  return response;
}

}  // namespace harrow::api
