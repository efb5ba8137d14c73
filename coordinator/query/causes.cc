#include "coordinator/query/causes.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "common/base/times.h"
#include "coordinator/query/filters.h"
#include "coordinator/query/onsets.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/results.h"
#include "coordinator/store/triggers/bisections.h"
#include "coordinator/verdict/locality.h"
#include "coordinator/verdict/signature.h"

namespace harrow::query {
namespace {

constexpr size_t kMaxCauses = 200;
constexpr size_t kMaxExamples = 3;

verdict::Site SiteOf(store::Database& db, const store::AttemptRecord& attempt) {
  store::AttemptContext context = store::ContextOf(db, attempt.row);
  const std::string& version = context.device.driver_version();
  const std::string& label = context.labels["driver"];
  return {.driver = version.empty() || label.empty() ? version + label : fmt::format("{} ({})", version, label),
          .host = attempt.agent,
          .card = attempt.device};
}

// One attempt of a task, with the signature of each case that failed.
struct Observation {
  StageId stage = 0;
  verdict::Site site;
  std::unordered_map<std::string, std::string> signatures;

  // A process that died as a whole failed the cases that it never reached.
  const std::string* SignatureOf(const std::string& name) const {
    auto found = signatures.find(name);
    if (found == signatures.end()) found = signatures.find("");
    return found == signatures.end() ? nullptr : &found->second;
  }
};

std::vector<Observation> ObservationsOf(store::Database& db, const store::TaskResults& task) {
  std::vector<Observation> observations;
  for (const store::AttemptRecord& attempt : store::AttemptsOf(db, task.task)) {
    if (attempt.is_voided) continue;
    Observation& observation =
        observations.emplace_back(Observation{.stage = attempt.stage, .site = SiteOf(db, attempt)});
    for (const v1::Case& row : store::FailuresOf(db, attempt.row)) {
      observation.signatures[row.name()] = verdict::Signature(row, task.results.front().model());
    }
  }
  return observations;
}

std::string SignatureAfter(const std::vector<Observation>& observations, const v1::Result& result) {
  if (result.outcome() == v1::OUTCOME_PASS && result.verdict() == v1::VERDICT_FLAKY) {
    for (const Observation& observation : observations) {
      if (const std::string* signature = observation.SignatureOf(result.case_())) return *signature;
    }
  }
  return CauseSignature(result);
}

struct CauseEvidence {
  v1::Cause cause;
  std::set<TaskId> tasks;
  // Those with a result that did not have this cause the time before.
  std::set<TaskId> fresh_tasks;
  std::set<StageId> stages;
  std::vector<verdict::Site> sites;
  std::vector<v1::Result> fresh_examples;
  std::vector<v1::Result> inherited_examples;

  void Add(TaskId task, const v1::Result& result, bool is_inherited, const std::vector<Observation>& observations) {
    cause.set_results(cause.results() + 1);
    if (!is_inherited) fresh_tasks.insert(task);
    if (tasks.insert(task).second) {
      for (const Observation& observation : observations) {
        const std::string* signature = observation.SignatureOf(result.case_());
        stages.insert(observation.stage);
        if (signature != nullptr && *signature == cause.signature()) sites.push_back(observation.site);
      }
    }
    std::vector<v1::Result>& examples = is_inherited ? inherited_examples : fresh_examples;
    if (examples.size() < kMaxExamples) AddSignature(examples.emplace_back(result));
  }

  bool IsNews() const { return !fresh_examples.empty() && Onsets::HasOnset(fresh_examples.front()); }
};

std::vector<CauseEvidence> GatherEvidence(store::Database& db, JobId job, const v1::Filter& filter,
                                          const Onsets& onsets) {
  std::vector<CauseEvidence> causes;
  std::map<std::pair<v1::Verdict, std::string>, size_t> positions;
  for (const store::TaskResults& task : store::ResultsByTask(db, job, filter)) {
    const std::vector<Observation> observations = ObservationsOf(db, task);
    const std::vector<bool> inherited = onsets.Inherited(task.results);
    for (size_t number = 0; number < task.results.size(); ++number) {
      const v1::Result& result = task.results[number];
      const std::string signature = SignatureAfter(observations, result);
      const auto [position, is_new] = positions.try_emplace({result.verdict(), signature}, causes.size());
      if (is_new) {
        causes.emplace_back().cause.set_signature(signature);
        causes.back().cause.set_verdict(result.verdict());
      }
      causes[position->second].Add(task.task, result, inherited[number], observations);
    }
  }
  return causes;
}

v1::Cause Summarize(const CauseEvidence& evidence, const store::JobRecord& job, const Onsets& onsets) {
  v1::Cause cause = evidence.cause;
  cause.set_tasks(evidence.tasks.size());
  cause.set_inherited_tasks(evidence.tasks.size() - evidence.fresh_tasks.size());
  for (const auto* examples : {&evidence.fresh_examples, &evidence.inherited_examples}) {
    for (const v1::Result& example : *examples) {
      if (std::cmp_less(cause.examples_size(), kMaxExamples)) *cause.add_examples() = example;
    }
  }
  if (!Onsets::HasOnset(cause.examples(0))) return cause;
  const std::optional<store::PastTask> onset = onsets.OnsetOf(cause.examples(0));
  cause.set_since_job_id(onset ? onset->job : job.id);
  *cause.mutable_since() = ToProto(onset ? onset->dated : job.submitted_at);
  return cause;
}

// Where each stage's tasks ran.
std::map<StageId, std::vector<verdict::Site>> SitesByStage(store::Database& db, JobId job) {
  std::map<StageId, std::vector<verdict::Site>> sites;
  for (const store::AttemptRecord& attempt : store::TaskAttemptsOf(db, job)) {
    if (!attempt.IsOpen() && !attempt.is_voided && !IsMissing(attempt.outcome)) {
      sites[attempt.stage].push_back(SiteOf(db, attempt));
    }
  }
  return sites;
}

size_t CountStillFailing(const std::vector<CauseEvidence>& causes) {
  std::set<TaskId> all;
  std::set<TaskId> fresh;
  for (const CauseEvidence& evidence : causes) {
    if (evidence.cause.verdict() != v1::VERDICT_NEW_FAILURE) continue;
    all.insert(evidence.tasks.begin(), evidence.tasks.end());
    fresh.insert(evidence.fresh_tasks.begin(), evidence.fresh_tasks.end());
  }
  return all.size() - fresh.size();
}

void AddSearches(const plan::Bisection& bisection, v1::Cause& cause) {
  for (const plan::Search& search : bisection.searches()) {
    const v1::Search& shown = search.shown();
    if (shown.verdict() == cause.verdict() && shown.signature() == cause.signature()) *cause.add_searches() = shown;
  }
}

}  // namespace

v1::ListCausesResponse ListCauses(store::Database& db, const v1::ListCausesRequest& request,
                                  const std::string& caller) {
  v1::Filter filter = request.filter();
  const store::JobRecord record = ResolveFiltered(db, request.job(), caller, filter);
  const JobId job = record.id;
  const std::optional<store::BisectionRecord> bisection = store::FindBisection(db, job);
  if (filter.verdicts().empty()) {
    for (const auto v : {v1::VERDICT_NEW_FAILURE, v1::VERDICT_FLAKY, v1::VERDICT_MISSING}) filter.add_verdicts(v);
    if (bisection) filter.add_verdicts(v1::VERDICT_SLOWER);
  }
  const Onsets onsets(db, record);
  std::vector<CauseEvidence> causes = GatherEvidence(db, job, filter, onsets);
  v1::ListCausesResponse response;
  response.set_total(causes.size());
  response.set_tasks_still_failing(CountStillFailing(causes));
  if (causes.empty()) return response;

  std::ranges::stable_sort(causes, std::greater(),
                           [](const CauseEvidence& c) { return std::pair(c.IsNews(), c.cause.results()); });
  causes.resize(std::min(causes.size(), kMaxCauses));
  auto sites = SitesByStage(db, job);
  for (const CauseEvidence& evidence : causes) {
    v1::Cause& cause = *response.add_causes() = Summarize(evidence, record, onsets);
    std::vector<verdict::Site> all;
    for (const StageId stage : evidence.stages) std::ranges::copy(sites[stage], std::back_inserter(all));
    if (const auto locality = verdict::LocalityOf(evidence.sites, evidence.tasks.size(), all)) {
      cause.set_follows(locality->kind);
      cause.set_place(locality->name);
    }
    if (bisection) AddSearches(bisection->progress, cause);
  }
  return response;
}

}  // namespace harrow::query
