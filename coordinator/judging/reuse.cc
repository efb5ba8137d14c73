#include "coordinator/judging/reuse.h"

#include <absl/strings/match.h>
#include <fmt/core.h>
#include <fmt/ranges.h>
#include <google/protobuf/util/message_differencer.h>

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/placeholders.h"
#include "common/base/random.h"
#include "common/model/project.h"
#include "coordinator/judging/task_judge.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/reuse.h"
#include "coordinator/store/sql/json.h"
#include "coordinator/store/tasks.h"

namespace harrow::judging {
namespace {

// A bisection's searches share their builds, whether or not the suite is reusable.
bool IsSharedInBisection(const plan::JobPlan& job, int run, const plan::SuiteSpec& suite) {
  return job.bisects() != 0 && planning::IsNeeded(job, run) && suite.lower_is_better().empty() &&
         suite.selects() == plan::SuiteSpec::SELECTS_UNSPECIFIED;
}

// Absent unless the suite is reusable, and all that decides its results stays put.
std::optional<Values> KeyParams(const plan::SuiteSpec& suite, const planning::StageSetup& setup) {
  if (!suite.is_reusable() || (!setup.image.empty() && !absl::StrContains(setup.image, '@'))) return std::nullopt;
  Values params = suite.prepare().key().empty() ? setup.params : Values();
  for (const std::string& name : suite.prepare().key()) {
    if (setup.params.at(name).empty()) return std::nullopt;
    params[name] = setup.params.at(name);
  }
  // Whatever the key says, these plainly decide what is run.
  for (const std::string& word : suite.command()) {
    for (const std::string& name : PlaceholdersIn(word)) {
      if (setup.params.contains(name)) params[name] = setup.params.at(name);
    }
  }
  if (!suite.has_source()) return params;
  const std::string& commit = setup.params.at(suite.source().param());
  params[suite.source().param()] = setup.revision.repository + ' ' + commit;
  return IsCommit(commit) ? std::optional(params) : std::nullopt;
}

std::optional<std::string> ReuseKey(const store::JobRecord& job, int run, int position) {
  if (!MayBeReused(job.plan, run)) return std::nullopt;
  const plan::SuiteSpec& suite = job.plan.runs(run).stages(position).suite();
  const planning::StageSetup setup = planning::SetUpStage(job, run, position);
  // As with environments, results are only as trustworthy as whoever chose their code.
  Names identity = {suite.version(), job.runs[run].arch, setup.image, job.submitted_by};
  for (const auto& [axis, values] : Sorted(job.plan.runs(run).stages(position).matrix())) {
    identity.push_back(fmt::format("{}={}", axis, fmt::join(values.values(), ",")));
  }
  if (const std::optional<Values> params = KeyParams(suite, setup)) {
    identity.push_back(store::ToJson(*params));
  } else if (IsSharedInBisection(job.plan, run, suite)) {
    identity.push_back(fmt::format("{} for job {}", store::ToJson(setup.params), job.plan.bisects()));
  } else {
    return std::nullopt;
  }
  for (const v1::Artifact& input : setup.inputs) identity.insert(identity.end(), {input.path(), input.digest()});
  return Digest(store::ToJson(identity));
}

void TakePass(store::Database& db, const Criteria& criteria, const store::KeyedStage& donor, TaskId passed,
              store::AttemptRecord attempt) {
  const std::optional<int64_t> row = store::PlainPassOf(db, passed);
  if (!row) return;
  const std::vector<store::AttemptRecord> attempts = store::AttemptsOf(db, passed);
  const store::AttemptRecord& original = *std::ranges::find(attempts, *row, &store::AttemptRecord::row);
  const TaskId task = attempt.task.value_or(0);
  attempt.id = Digest(fmt::format("{} {}", original.id, task)).substr(0, kAttemptIdDigits);
  attempt.agent = original.agent;
  attempt.device = original.device;
  attempt.batches = original.batches.empty() ? Names{original.id} : original.batches;
  store::AttemptContext context = store::ContextOf(db, *row);
  context.reason = fmt::format("reused from job {}", donor.origin);
  attempt.row = store::InsertAttempt(db, attempt, context);

  v1::Report report;
  report.set_outcome(v1::OUTCOME_PASS);
  for (const auto& [name, value] : store::OutputsOfAttempt(db, *row)) (*report.mutable_outputs())[name] = value;
  store::FinishAttempt(db, attempt, report, attempt.started_at);
  store::CopyCasesAndArtifacts(db, *row, attempt.row);
  TaskJudge(db, criteria, task).Conclude();
  store::SetReusedJob(db, attempt.stage, donor.origin);
}

}  // namespace

bool MayBeReused(const plan::JobPlan& job, int run) {
  return std::ranges::any_of(job.runs(run).stages(), [&](const plan::StagePlan& stage) {
    return stage.suite().is_reusable() || IsSharedInBisection(job, run, stage.suite());
  });
}

std::optional<JobId> JobWithEqualStage(store::Database& db, const store::JobRecord& job, int run, int position) {
  const std::optional<std::string> key = ReuseKey(job, run, position);
  if (!key || job.plan.runs(run).must_run() || store::PassedStageWithKey(db, *key)) return std::nullopt;
  // A run that others may wait for waits for none, so there is no cycle.
  const auto is_offered = [&](StageId stage) { return store::HasReuseKey(db, stage); };
  if (std::ranges::any_of(job.runs[run].stages, is_offered)) return std::nullopt;
  for (const store::KeyedStage& equal : store::OpenStagesWithKey(db, *key)) {
    const store::JobRecord other = store::LoadJob(db, equal.job);
    const plan::Selector& runner = other.plan.runs(other.PlaceOf(equal.stage).first).runner();
    // One that is not running may wait longer for a device than this one would.
    const bool is_ahead = other.plan.priority() >= job.plan.priority() &&
                          google::protobuf::util::MessageDifferencer::Equals(runner, job.plan.runs(run).runner());
    if (is_ahead || store::IsUnderWay(db, equal)) return equal.job;
  }
  return std::nullopt;
}

void TakeResultsOfEqualStage(store::Database& db, const store::JobRecord& job, int run, int position, absl::Time now) {
  const StageId stage = job.runs[run].stages[position];
  const std::optional<std::string> key = ReuseKey(job, run, position);
  if (!key || store::HasReuseKey(db, stage)) return;
  store::SetReuseKey(db, stage, *key);
  const std::optional<store::KeyedStage> donor = store::PassedStageWithKey(db, *key);
  if (!donor || job.plan.runs(run).must_run()) return;
  const auto passed = store::TaskIdsOf(db, donor->stage);
  const Criteria criteria = CriteriaOf(db, job, run, position);
  std::vector<TaskId> waiting;
  store::ForEachUnstartedTask(db, stage, [&](const store::QueuedTask& task) { waiting.push_back(task.id); });
  for (const TaskId id : waiting) {
    const store::TaskSpec task = store::LoadTask(db, id);
    const auto same = passed.find({task.variant, task.model});
    if (same == passed.end()) continue;
    TakePass(db, criteria, *donor, same->second,
             {.job = job.id, .stage = stage, .task = id, .number = 1, .started_at = now});
  }
}

}  // namespace harrow::judging
