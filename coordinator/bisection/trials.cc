#include "coordinator/bisection/trials.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/project.h"
#include "coordinator/bisection/evidence.h"
#include "coordinator/planning/job_request.h"
#include "coordinator/planning/rerun.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/durations.h"
#include "coordinator/store/results.h"
#include "coordinator/store/reuse.h"
#include "coordinator/store/triggers/bisections.h"

namespace harrow::bisection {
namespace {

// The suite git-log writes a commit and its subject on each line of its one artifact.
constexpr const char* kListingJob = R"(runs: [{suite: git-log, retries: 0, gate: strict}])";
constexpr size_t kMaxListingBytes = size_t{2} << 20;

planning::Source SourceOf(const store::JobRecord& job, const plan::Range& range) {
  const auto run = std::ranges::find(job.plan.runs(), range.run(), &plan::RunPlan::id) - job.plan.runs().begin();
  const std::vector<planning::Source> sources = planning::SourcesOf(job, static_cast<int>(run));
  return *std::ranges::find(sources, range.suite(), &planning::Source::suite);
}

bool AreOfOneTask(const v1::Result& a, const v1::Result& b) {
  return a.suite() == b.suite() && a.model() == b.model() && Sorted(a.variant()) == Sorted(b.variant());
}

std::string WhyListingFailed(store::Database& db, const store::JobRecord& listing) {
  const std::vector<store::TaskResults> tasks = store::ResultsByTask(db, listing.id, {});
  return tasks.empty() ? listing.reason : tasks.front().results.front().message();
}

}  // namespace

planning::NewJob PlanListing(store::Database& db, const store::JobRecord& job, const plan::Range& range) {
  v1::SubmitJobRequest request;
  request.set_job_file(kListingJob);
  request.set_queue_anyway(true);
  request.mutable_params()->insert({{"repo", range.repository()}, {"good", range.good()}, {"bad", range.bad()}});
  planning::NewJob listing = planning::JobRequest(request, Values()).Plan(db);
  const int run = SourceOf(job, range).run;
  *listing.record.plan.mutable_runs(0)->mutable_runner() = job.plan.runs(run).runner();
  listing.record.runs.front().arch = job.runs[run].arch;
  listing.record.plan.set_name(job.plan.name() + "-trial");
  listing.record.plan.set_is_trial(true);
  return listing;
}

void ReadListing(store::Database& db, const store::Blobs& blobs, plan::Range& range) {
  const store::JobRecord listing = store::LoadJob(db, range.listing().job());
  const std::vector<store::TaskArtifact> files = store::ArtifactsOf(db, listing.runs.front().stages.front());
  if (listing.state != v1::STATE_PASSED) {
    throw FailedPrecondition("job {} could not list the commits: {}", listing.id, WhyListingFailed(db, listing));
  }
  const bool is_there = files.size() == 1 && files.front().artifact.size() <= kMaxListingBytes &&
                        !files.front().artifact.digest().empty();
  const std::string text = is_there ? DecodeText(ReadFile(blobs.PathOf(files.front().artifact.digest()))) : "";
  for (const std::string_view line : Split(text, '\n')) {
    const std::string_view id = line.substr(0, line.find(' '));
    if (!IsCommit(id)) continue;
    v1::Commit& commit = *range.add_commits();
    commit.set_id(std::string(id));
    commit.set_subject(Shortened(Trimmed(line.substr(id.size())), 100));
  }
  if (range.commits_size() < 2) throw FailedPrecondition("job {} left no list of commits", listing.id);
}

planning::NewJob PlanTrial(store::Database& db, const store::JobRecord& job, const plan::Range& range,
                           const plan::Search& search, const Cases& cases, size_t commit) {
  const bisect::Target target = TargetOf(search, search.shown().example());
  const bool is_rebuilt = std::ranges::count(search.rebuilt(), commit) > 0;
  planning::NewJob trial = planning::PlanTrialAt(db, job,
                                                 {.source = SourceOf(job, range),
                                                  .commit = range.commits(static_cast<int>(commit)).id(),
                                                  .results = cases,
                                                  .keeps_own_builds = !is_rebuilt,
                                                  .paired_metric = target.IsPaired() ? target.metric : "",
                                                  .lower_is_better = target.lower_is_better});
  // Its repeats reuse what this one builds.
  if (is_rebuilt && std::ranges::count(search.trials(), commit, &plan::Trial::commit) == 0) {
    for (plan::RunPlan& run : *trial.record.plan.mutable_runs()) run.set_must_run(true);
  }
  return trial;
}

std::set<std::string> RunsFromBefore(store::Database& db, const plan::Search& search, size_t commit) {
  std::set<std::string> runs;
  for (const plan::Trial& trial : search.trials()) {
    if (trial.commit() != commit || !store::HasJob(db, trial.job())) continue;
    const store::JobRecord job = store::LoadJob(db, trial.job());
    const std::vector<JobId> own = store::TrialsOfBisection(db, job.plan.bisects());
    for (int run = 0; run < job.plan.runs_size(); ++run) {
      const std::optional<JobId> origin = store::JobReusedBy(db, job.runs[run].id);
      if (origin && std::ranges::count(own, *origin) == 0) runs.insert(job.plan.runs(run).id());
    }
  }
  return runs;
}

bool HasBuilds(const store::JobRecord& job, const plan::Range& range) {
  return planning::IsNeeded(job.plan, SourceOf(job, range).run);
}

void ReadTrial(store::Database& db, const Cases& cases, plan::Trial& trial) {
  v1::Filter filter;
  filter.add_runs(cases.front()->run());
  const std::vector<store::TaskResults> tasks = store::ResultsByTask(db, trial.job(), filter);
  for (const v1::Result* original : cases) {
    const auto task = std::ranges::find_if(
        tasks, [&](const store::TaskResults& one) { return AreOfOneTask(one.results.front(), *original); });
    v1::Result& result = *trial.add_results() =
        bisect::ResultAmong(task == tasks.end() ? std::vector<v1::Result>() : task->results, *original);
    query::AddSignature(result);
  }
}

double CardSecondsOf(store::Database& db, JobId job, absl::Time now) {
  double seconds = 0;
  store::ForEachEndedAttempt(db, job, [&](const store::EndedAttempt& attempt) {
    seconds += attempt.seconds * static_cast<double>(1 + attempt.peers.size());
  });
  for (const v1::Attempt& attempt : store::RunningAttempts(db, job)) {
    seconds += absl::ToDoubleSeconds(now - FromProto(attempt.started_at())) * (1 + attempt.peers_size());
  }
  return seconds;
}

}  // namespace harrow::bisection
