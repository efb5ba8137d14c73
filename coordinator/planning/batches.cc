#include "coordinator/planning/batches.h"

#include <algorithm>
#include <limits>
#include <map>

#include "common/base/text.h"
#include "common/model/requirements.h"
#include "coordinator/planning/placement.h"
#include "coordinator/scheduler/batching.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/batches.h"
#include "coordinator/store/cases/cases.h"
#include "coordinator/store/history.h"

namespace harrow::planning {
namespace {

// With no history at all, each task is taken to be this many start-ups long. That gives groups of ten.
constexpr double kAssumedWork = 10;

// A task that has a device to itself, as its history has it.
struct Candidate {
  store::QueuedTask queued;
  store::TaskSpec spec;
  // The longest of its last few results, since the others may have been cut short. 0 for none.
  int64_t attempt = 0;
  // What scales that to its estimate.
  double scale = 0;
  // Of its estimate, what is not spent in its cases. Absent if they are not timed.
  std::optional<double> overhead;
};

Candidate CandidateOf(store::Database& db, const std::string& suite, const store::QueuedTask& task) {
  constexpr int kRecent = 3;
  Candidate candidate = {task, store::LoadTask(db, task.id)};
  const store::SeriesKey key = {suite, candidate.spec.model, candidate.spec.variant};
  std::pair<double, int64_t> longest;
  for (const store::PastTask& past : store::AnswersBefore(db, key, "", absl::InfiniteFuture(), kRecent)) {
    longest = std::max(longest, {store::SecondsOf(db, past.attempt), past.attempt});
  }
  if (longest.first == 0 || !task.expected_seconds) return candidate;
  candidate.attempt = longest.second;
  candidate.scale = *task.expected_seconds / longest.first;
  if (const std::optional<double> in_cases = store::SecondsOfCases(db, candidate.attempt)) {
    candidate.overhead = std::max(0.0, *task.expected_seconds - *in_cases * candidate.scale);
  }
  return candidate;
}

std::vector<Candidate> CandidatesOf(store::Database& db, const std::string& suite, StageId stage) {
  std::vector<Candidate> candidates;
  store::ForEachUnstartedTask(db, stage, [&](const store::QueuedTask& task) {
    if (!task.size.is_measured()) candidates.push_back(CandidateOf(db, suite, task));
  });
  // A few that are new may be the longest, and so start first and alone.
  const auto is_new = [](const Candidate& candidate) { return !candidate.queued.expected_seconds; };
  if (!std::ranges::all_of(candidates, is_new)) std::erase_if(candidates, is_new);
  return candidates;
}

// The median overhead. Absent if none is known.
std::optional<double> StartUpOf(const std::vector<Candidate>& candidates) {
  constexpr double kLeast = 0.05;
  std::vector<double> overheads;
  for (const Candidate& candidate : candidates) {
    if (candidate.overhead) overheads.push_back(*candidate.overhead);
  }
  if (overheads.empty()) return std::nullopt;
  std::ranges::sort(overheads);
  return std::max(kLeast, overheads[(overheads.size() - 1) / 2]);
}

// An overhead near the usual is only a slow start, which a group would have once and not for each task.
double SecondsAlone(const Candidate& candidate, double start_up) {
  constexpr double kToLoad = 0.02;
  const double seconds = candidate.queued.expected_seconds.value_or(start_up * (1 + kAssumedWork));
  if (!candidate.overhead || *candidate.overhead > 2 * start_up) return seconds;
  return seconds - *candidate.overhead + start_up * (1 + kToLoad);
}

scheduler::CaseTimes CasesToSplit(store::Database& db, const plan::SuiteSpec& suite, const Candidate& candidate) {
  scheduler::CaseTimes times;
  if (suite.selects() != plan::SuiteSpec::SELECTS_CASES ||
      store::IsUnsplittable(db, suite.name(), candidate.spec.model)) {
    return times;
  }
  for (const v1::Case& row : store::TimedCasesOf(db, candidate.attempt)) {
    if (!row.name().empty()) times.emplace_back(row.name(), std::max(0.0, row.seconds()) * candidate.scale);
  }
  return times;
}

std::vector<scheduler::Batch> BatchesOf(store::Database& db, const plan::SuiteSpec& suite,
                                        const std::vector<Candidate>& candidates, size_t devices, double start_up) {
  std::map<Names, size_t> groups;
  std::vector<scheduler::TimedTask> tasks;
  for (const Candidate& candidate : candidates) {
    const Names needs = {candidate.spec.variant, candidate.queued.size.SerializeAsString(),
                         RequirementsOf(suite, candidate.spec.model, candidate.spec.Listed()).SerializeAsString()};
    tasks.push_back({SecondsAlone(candidate, start_up), groups.try_emplace(needs, groups.size()).first->second});
  }
  return scheduler::PlanBatches(tasks, devices, start_up,
                                [&](size_t task) { return CasesToSplit(db, suite, candidates[task]); });
}

void StoreBatches(store::Database& db, JobId job, StageId stage, const std::vector<Candidate>& candidates,
                  const std::vector<scheduler::Batch>& batches) {
  std::map<size_t, int> slices;
  for (const scheduler::Batch& batch : batches) {
    std::vector<store::BatchPart> parts;
    for (const auto& [task, from, to] : batch.parts) {
      v1::Selection& selection = parts.emplace_back(store::BatchPart{candidates[task].queued.id}).selection;
      selection.set_model(candidates[task].spec.model);
      selection.set_from(from);
      selection.set_to(to);
    }
    const size_t first = batch.parts.front().task;
    store::TaskSpec step = candidates[first].spec;
    step.kind = plan::TASK_KIND_BATCH;
    if (candidates[first].queued.expected_seconds) step.expected_seconds = batch.seconds;
    step.model +=
        parts.size() == 1 ? fmt::format(", slice {}", ++slices[first]) : fmt::format(" and {} more", parts.size() - 1);
    store::InsertBatch(db, job, stage, step, parts);
  }
}

}  // namespace

void PutInBatches(store::Database& db, store::JobRecord& job, int run, int position) {
  plan::StagePlan& stage = *job.plan.mutable_runs(run)->mutable_stages(position);
  const scheduler::Selector runner = scheduler::PinnedTo(job.runs[run].arch, job.plan.runs(run).runner());
  const size_t devices = std::ranges::count_if(WithPools(db, WorkingDevices(db)),
                                               [&](const auto& device) { return scheduler::Matches(runner, device); });
  const StageId id = job.runs[run].stages[position];
  const std::vector<Candidate> candidates = CandidatesOf(db, stage.suite().name(), id);
  const std::optional<double> start_up = StartUpOf(candidates);
  stage.set_start_up_seconds(start_up.value_or(std::numeric_limits<double>::infinity()));
  StoreBatches(db, job.id, id, candidates,
               BatchesOf(db, stage.suite(), candidates, std::max<size_t>(devices, 1), start_up.value_or(1)));
  store::UpdatePlan(db, job);
}

}  // namespace harrow::planning
