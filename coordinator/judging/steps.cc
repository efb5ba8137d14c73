#include "coordinator/judging/steps.h"

#include <algorithm>
#include <set>

#include "common/base/digest.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "common/formats/expectation_file.h"
#include "common/model/project.h"
#include "coordinator/judging/absences.h"
#include "coordinator/judging/batches.h"
#include "coordinator/planning/batches.h"
#include "coordinator/planning/discovery.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/planning/placement.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/cases/losses.h"
#include "coordinator/store/discoveries.h"
#include "coordinator/store/expectations.h"
#include "coordinator/store/history.h"

namespace harrow::judging {
namespace {

// These two return what is wrong with the step's answer. Empty if it has been taken.
std::string TakeCommit(store::Database& db, const Criteria& criteria, const v1::Report& report) {
  const std::string& param = criteria.suite.source().param();
  const auto commit = report.outputs().find(param);
  if (commit == report.outputs().end() || !IsCommit(commit->second)) {
    return fmt::format("it wrote no line {}=COMMIT, with a whole commit, to HARROW_OUTPUTS", param);
  }
  store::JobRecord job = store::LoadJob(db, criteria.job);
  const auto [run, position] = job.PlaceOf(criteria.stage);
  // Another stage may have been first, and then its answer stands.
  if (const std::string key = planning::SetUpStage(job, run, position).unresolved; !key.empty()) {
    (*job.plan.mutable_commits())[key] = commit->second;
    store::UpdatePlan(db, job);
  }
  return "";
}

// The tasks that the stage would have if the list still had their models, and that have cases to lose.
std::vector<store::TaskSpec> GoneTasks(store::Database& db, const Criteria& criteria,
                                       const plan::StagePlan::Discovery& discovery,
                                       const std::vector<store::TaskSpec>& planned) {
  std::set<std::pair<std::string_view, std::string_view>> kept;
  for (const store::TaskSpec& task : planned) kept.emplace(task.variant, task.model);
  const Names variants(discovery.variants().begin(), discovery.variants().end());
  std::vector<store::TaskSpec> gone;
  for (const store::SeriesKey& key : criteria.lineage.PastTasksOf(db, criteria.suite.name(), variants)) {
    if (!kept.contains({key.variant, key.model}) && planning::IsWanted(discovery, key.model) &&
        !CasesGoneWith(db, criteria, key).empty()) {
      gone.push_back({.variant = key.variant, .model = key.model, .list = "all", .kind = plan::TASK_KIND_GONE});
    }
  }
  return gone;
}

// Of the models that the run names, those that another of its suites has found or may yet find.
std::set<std::string> FoundElsewhere(store::Database& db, const store::JobRecord& job, int run, int position) {
  const plan::RunPlan& plan = job.plan.runs(run);
  const auto& named = plan.stages(position).discovery().models();
  std::set<std::string> found;
  for (int other = 0; other < plan.stages_size() && !named.empty(); ++other) {
    if (other == position) continue;
    if (plan.stages(other).has_discovery()) return {named.begin(), named.end()};
    for (const store::TaskSpec& task : store::TasksOf(db, job.runs[run].stages[other])) {
      if (task.RunsModel()) found.insert(task.model);
    }
  }
  return found;
}

// The run's own `expect` goes before them.
void TakeExpectations(store::Database& db, StageId id, const v1::Report& report, plan::StagePlan& stage) {
  if (stage.has_own_expectations() || report.expectation_files().empty()) return;
  plan::Expectations found;
  for (const auto& [name, bytes] : Sorted(report.expectation_files())) {
    for (v1::Expectation& row : ParseExpectationFile(bytes, name, stage.suite(), {})) *found.add_all() = std::move(row);
  }
  store::PinExpectations(db, id, found);
  stage.set_has_discovered_expectations(true);
}

// A misspelt axis or value would quietly leave the model out.
void CheckListedModel(const v1::ListedModel& listed, const plan::SuiteSpec& suite) {
  CheckModelName(listed.model());
  for (const auto& [name, wanted] : Sorted(listed.variant())) {
    const auto axis = std::ranges::find(suite.axes(), name, &plan::SuiteSpec::Axis::name);
    if (axis == suite.axes().end()) throw InvalidInput("{}: the suite has no axis {}", listed.model(), Quoted(name));
    for (const std::string& value : wanted.values()) {
      if (std::ranges::count(axis->values(), value) > 0) continue;
      throw InvalidInput("{}: {}", listed.model(),
                         UnknownName(name, value, {axis->values().begin(), axis->values().end()}));
    }
  }
}

std::string TakeList(store::Database& db, const Criteria& criteria, const v1::Report& report) try {
  if (report.list().empty()) return "it found nothing to run";
  store::JobRecord job = store::LoadJob(db, criteria.job);
  const auto [run, position] = job.PlaceOf(criteria.stage);
  plan::StagePlan& stage = *job.plan.mutable_runs(run)->mutable_stages(position);
  store::LastList list = {.job = job.id};
  *list.models.mutable_all() = report.list();
  for (const v1::ListedModel& listed : report.list()) CheckListedModel(listed, stage.suite());
  for (const std::string& name : stage.discovery().lists()) {
    const auto is_in_it = [&](const v1::ListedModel& listed) { return planning::IsInList(listed, name); };
    if (!stage.discovery().stored_lists().contains(name) && std::ranges::none_of(report.list(), is_in_it)) {
      return fmt::format("it found nothing for the list {}", name);
    }
  }
  std::vector<store::TaskSpec> tasks = planning::TasksOfList(stage.discovery(), list.models);
  planning::AddUnlistedTasks(stage.discovery(), FoundElsewhere(db, job, run, position), tasks);
  if (tasks.empty() && stage.discovery().models().empty()) {
    return "the run's `list`, `matrix` and `exclude` leave out all that it found";
  }
  TakeExpectations(db, criteria.stage, report, stage);
  if (!criteria.is_trial) {
    store::PutLastList(db, stage.suite().name(), planning::SetUpStage(job, run, position).scope, list);
  }

  planning::SummarizeTasks(tasks, stage);
  planning::EstimateStage(db, job, run, position, tasks);
  std::ranges::move(GoneTasks(db, criteria, stage.discovery(), tasks), std::back_inserter(tasks));
  for (const store::TaskSpec& task : tasks) store::InsertTask(db, job.id, criteria.stage, task);
  stage.set_allocated_discovered(stage.release_discovery());
  store::UpdatePlan(db, job);
  return "";
} catch (const InvalidInput& error) {
  return error.what();
}

// It enters the history, so that the next job is held to its losses too. That takes an attempt, which has no agent.
void ConcludeGoneTask(store::Database& db, const Criteria& criteria, TaskId id, absl::Time now) {
  const store::TaskSpec task = store::LoadTask(db, id);
  store::AttemptRecord attempt = {
      .id = Digest(fmt::format("gone {} {}", id, absl::ToUnixMillis(now))).substr(0, kAttemptIdDigits),
      .job = criteria.job,
      .stage = criteria.stage,
      .task = id,
      .number = 1,
      .started_at = now};
  attempt.row = store::InsertAttempt(db, attempt, {});
  v1::Report report;
  report.set_outcome(v1::OUTCOME_SKIP);
  store::FinishAttempt(db, attempt, report, now);
  store::PutLostCases(db, id, CasesGoneWith(db, criteria, {criteria.suite.name(), task.model, task.variant}));
  store::FinishUncounted(db, {id, v1::OUTCOME_SKIP, "it is no longer discovered"});
  if (!criteria.is_trial && !criteria.is_old_side) store::AddToHistory(db, id);
}

// Those that the run names and the list lacks, and those that no host could fit. It is too late to refuse the job.
void AbandonImpossibleTasks(store::Database& db, const store::JobRecord& job, int run, StageId stage) {
  const scheduler::Selector runner = scheduler::PinnedTo(job.runs[run].arch, job.plan.runs(run).runner());
  const planning::Devices devices = planning::KnownDevices(db);
  std::map<std::pair<uint32_t, uint32_t>, std::string> shortfalls = {{{1, 0}, ""}};
  for (const auto& [task, expected, size, is_urgent] : planning::UnstartedTasks(db, stage)) {
    const auto [shortfall, is_new] = shortfalls.try_emplace({size.devices, size.least_card_mib});
    if (is_new && !job.plan.queues_anyway()) shortfall->second = planning::ExplainShortfall(runner, size, devices);
    if (store::LoadTask(db, task).list.empty()) {
      store::AbandonTask(db, stage, task, "no model of this name was discovered");
    } else if (!shortfall->second.empty()) {
      store::AbandonTask(db, stage, task, "it needs " + shortfall->second);
    }
  }
}

}  // namespace

std::optional<store::UncountedTask> OpenStage(store::Database& db, store::JobRecord& job, int run, int position,
                                              absl::Time now) {
  const plan::StagePlan& plan = job.plan.runs(run).stages(position);
  if (!planning::HasSteps(plan.suite())) return std::nullopt;
  const StageId stage = job.runs[run].stages[position];
  const planning::StageSetup setup = planning::SetUpStage(job, run, position);
  std::vector<store::UncountedTask> resolves = store::TasksOfKind(db, stage, plan::TASK_KIND_RESOLVE);
  if (resolves.empty() && !setup.unresolved.empty()) {
    resolves.push_back({store::InsertTask(db, job.id, stage, {.kind = plan::TASK_KIND_RESOLVE})});
  }
  if (!resolves.empty() && resolves.front().outcome != v1::OUTCOME_PASS) return resolves.front();
  if (plan.has_discovery()) return store::TasksOfKind(db, stage, plan::TASK_KIND_DISCOVER).at(0);

  if (plan.suite().has_discover()) {
    const bool is_whole_list = plan.has_discovered() && plan.discovered().models().empty() &&
                               plan.discovered().exclude().empty() && !job.plan.is_partial();
    store::DescribeStage(
        db, {.stage = stage, .scope = setup.scope, .branch = setup.branch, .is_whole_list = is_whole_list});
    const Criteria criteria = CriteriaOf(db, job, run, position);
    for (const store::UncountedTask& gone : store::TasksOfKind(db, stage, plan::TASK_KIND_GONE)) {
      if (gone.outcome == v1::OUTCOME_UNSPECIFIED) ConcludeGoneTask(db, criteria, gone.id, now);
    }
    if (!plan.has_start_up_seconds()) AbandonImpossibleTasks(db, job, run, stage);
  }
  if (planning::CanBeBatched(plan.suite()) && !plan.has_start_up_seconds()) {
    planning::PutInBatches(db, job, run, position);
  }
  return std::nullopt;
}

StepRuling JudgeStep(store::Database& db, const Criteria& criteria, const store::AttemptRecord& attempt,
                     const v1::Report& report, absl::Time now) {
  const TaskId step = attempt.task.value_or(0);
  const bool is_batch = attempt.kind == v1::ATTEMPT_KIND_BATCH;
  // What fails in a batch is rerun as its own task.
  if ((report.transient() || !is_batch) && TaskJudge(db, criteria, step).WantsRerun()) return {{.wants_rerun = true}};

  StepRuling ruling;
  if (is_batch) {
    Unbatched tasks = FinishBatch(db, criteria, attempt, now);
    for (const TaskId task : tasks.attempted) ruling.judged.emplace_back(task, JudgeTask(db, criteria, task));
    ruling.released = std::move(tasks.released);
    return ruling;
  }
  store::UncountedTask result = {step, report.outcome(), report.message()};
  if (result.outcome == v1::OUTCOME_PASS) {
    result.message = (attempt.kind == v1::ATTEMPT_KIND_RESOLVE ? TakeCommit : TakeList)(db, criteria, report);
    if (!result.message.empty()) result.outcome = v1::OUTCOME_FAIL;
  }
  ruling.has_advanced = result.outcome == v1::OUTCOME_PASS;
  if (!ruling.has_advanced) result.message = fmt::format("failed on {}: {}", attempt.agent, result.message);
  store::FinishUncounted(db, result);
  return ruling;
}

bool IsTakingSteps(store::Database& db, const store::JobRecord& job, int run) {
  const auto is_open = [](const store::UncountedTask& step) { return step.outcome == v1::OUTCOME_UNSPECIFIED; };
  for (int position = 0; position < job.plan.runs(run).stages_size(); ++position) {
    if (!planning::HasSteps(job.plan.runs(run).stages(position).suite())) continue;
    for (const plan::TaskKind kind : {plan::TASK_KIND_RESOLVE, plan::TASK_KIND_DISCOVER}) {
      const std::vector<store::UncountedTask> steps = store::TasksOfKind(db, job.runs[run].stages[position], kind);
      if (std::ranges::any_of(steps, is_open)) return true;
      if (!steps.empty() && steps.front().outcome != v1::OUTCOME_PASS) break;
    }
  }
  return false;
}

std::optional<verdict::Ending> StepProblem(store::Database& db, const plan::SuiteSpec& suite, StageId stage) {
  if (!planning::HasSteps(suite)) return std::nullopt;
  for (const plan::TaskKind kind : {plan::TASK_KIND_RESOLVE, plan::TASK_KIND_DISCOVER}) {
    for (const auto& [id, outcome, message] : store::TasksOfKind(db, stage, kind)) {
      if (outcome == v1::OUTCOME_PASS) continue;
      const char* how = outcome == v1::OUTCOME_NOT_RUN ? "did not run: " : "";
      return {{.state = IsFailure(outcome) ? v1::STATE_FAILED : v1::STATE_INCOMPLETE,
               .reason = fmt::format("{} of {} {}{}", Word(kind), WithoutProject(suite.name()), how, message)}};
    }
  }
  return std::nullopt;
}

}  // namespace harrow::judging
