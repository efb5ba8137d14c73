#include "coordinator/planning/planner.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/model/facts.h"
#include "common/model/model_list.h"
#include "common/model/project.h"
#include "common/model/requirements.h"
#include "coordinator/planning/against.h"
#include "coordinator/planning/discovery.h"
#include "coordinator/planning/estimates.h"
#include "coordinator/planning/expansion.h"
#include "coordinator/planning/stage.h"
#include "coordinator/scheduler/selector.h"
#include "coordinator/store/history.h"
#include "coordinator/store/tasks.h"

namespace harrow::planning {
namespace {

constexpr size_t kMaxRuns = 1000;

bool Contains(const Names& names, const std::string& name) { return std::ranges::find(names, name) != names.end(); }

// A run of the file, with its suites found and its id settled.
struct NamedRun {
  const RunFile* file = nullptr;
  std::string id;
  std::vector<const Suite*> suites;

  Names DeclaredParams() const {
    Names params;
    for (const Suite* suite : suites) {
      std::ranges::move(KeysOf(Sorted(suite->spec.params())), std::back_inserter(params));
    }
    return WithoutRepeats(params);
  }
};

NamedRun NameRun(const RunFile& file, const PlanningContext& context) {
  NamedRun run = {.file = &file, .id = file.plan.id()};
  Names names;
  for (const Yaml& reference : file.suites) {
    try {
      run.suites.push_back(&context.find_suite(reference.Text()));
    } catch (const NotFound& error) {
      reference.Fail(error.what());
    }
    const std::string& name = run.suites.back()->spec.name();
    if (Contains(names, name)) reference.Fail(fmt::format("suite {} is in this run twice; keep one", name));
    names.push_back(name);
  }
  if (run.id.empty()) run.id = fmt::format("{}", fmt::join(names, "+"));
  return run;
}

std::vector<NamedRun> NameRuns(const JobFile& file, const PlanningContext& context) {
  if (file.runs.size() > kMaxRuns) {
    file.runs[kMaxRuns].source.Fail(fmt::format("a job can have at most {} runs", kMaxRuns));
  }
  std::vector<NamedRun> runs;
  Names ids;
  for (const RunFile& run : file.runs) {
    const std::string& id = runs.emplace_back(NameRun(run, context)).id;
    if (Contains(ids, id)) run.source.Fail(fmt::format("two runs are called {}; give each its own `id`", Quoted(id)));
    ids.push_back(id);
  }
  for (const RunFile& run : file.runs) {
    for (const Yaml& need : run.needs) {
      if (!Contains(ids, need.Text())) need.Fail(UnknownName("run", need.Text(), ids));
    }
  }
  for (const NamedRun& run : runs) {
    const Yaml& against = run.file->against;
    if (against.IsSet() && !Contains(ids, against.Text())) against.Fail(UnknownName("run", against.Text(), ids));
    if (against.Text() == run.id) against.Fail("a run cannot be measured against itself; add one for the old side");
  }
  return runs;
}

// Keeps the file's order, except that a run comes after those that it needs or is measured against.
std::vector<NamedRun> NeedsFirst(std::vector<NamedRun> runs) {
  std::set<std::string> placed;
  for (auto next = runs.begin(); next != runs.end(); placed.insert(next++->id)) {
    const auto ready = std::find_if(next, runs.end(), [&](const NamedRun& run) {
      const auto is_placed = [&](const Yaml& other) { return !other.IsSet() || placed.contains(other.Text()); };
      return std::ranges::all_of(run.file->needs, is_placed) && is_placed(run.file->against);
    });
    if (ready == runs.end()) {
      const bool has_needs = !next->file->needs.empty();
      (has_needs ? next->file->needs.front() : next->file->against)
          .Fail(fmt::format("run {} can never start: its {} into a cycle", Quoted(next->id),
                            has_needs ? "`needs` lead" : "`against` leads"));
    }
    std::rotate(next, ready, ready + 1);
  }
  return runs;
}

// Returns warnings.
Names CheckParams(const JobFile& file, const std::vector<NamedRun>& runs) {
  Names warnings;
  Names of_suites;
  for (const NamedRun& run : runs) {
    const Names declared = run.DeclaredParams();
    for (const Yaml& param : run.file->params.Entries()) {
      if (!Contains(declared, param.key())) param.Fail(UnknownName("param", param.key(), declared));
      if (Contains(file.overridden_params, param.key()) && param.IsSet() &&
          !Contains(PlaceholdersIn(param.Text()), param.key())) {
        warnings.push_back(fmt::format("--set {} does not reach run {}, which sets it to {}", param.key(), run.id,
                                       Quoted(param.Text())));
      }
    }
    of_suites.insert(of_suites.end(), declared.begin(), declared.end());
  }
  Names known = of_suites;
  for (const Yaml& param : file.declared_params.Entries()) known.push_back(param.key());
  for (const auto& [name, value] : Sorted(file.plan.params())) {
    if (!Contains(known, name)) throw InvalidInput("--set: {}", UnknownName("param", name, WithoutRepeats(known)));
  }
  for (const std::string& name : file.unreferenced_params) {
    // Those of the second kind are for hooks.
    if (Contains(of_suites, name) || name.starts_with("status_")) continue;
    // Left standing, a misspelt commit would quietly test the default one.
    if (std::ranges::any_of(of_suites, [&](const std::string& other) { return AreAlike(name, other); })) {
      file.declared_params[name].Fail(UnknownName("param", name, WithoutRepeats(of_suites)));
    }
    warnings.push_back(fmt::format("no suite declares param {}, and no placeholder uses it", Quoted(name)));
  }
  return warnings;
}

// Empty if the run must wait for a device to turn up.
std::string ChooseArch(const NamedRun& run, const scheduler::Selector& runner, const Values& last_archs,
                       const PlanningContext& context, Names& warnings) {
  const Names archs = scheduler::ArchitecturesFor(runner, context.devices);
  // Its history and its cases are there.
  if (const auto last = last_archs.find(run.id);
      last != last_archs.end() && archs != Names{last->second} && HasArch(context.devices, runner, last->second)) {
    warnings.push_back(fmt::format("run {} stays on {}, where it last ran; to move it, add `runner: {{arch: {}}}`",
                                   run.id, last->second, archs.front() == last->second ? archs.back() : archs.front()));
    return last->second;
  }
  if (archs.size() == 1) {
    for (const std::string& choice : ChoicesNobodyHas(runner, context.devices)) {
      warnings.push_back(fmt::format("run {} allows {}, which no known device has", run.id, choice));
    }
    return archs.front();
  }
  if (context.queue_anyway) return "";
  if (!archs.empty()) {
    run.file->runner.Fail(fmt::format(
        "run {} fits several architectures ({}); choose one with `runner: {{arch: {}}}` or --runner arch={}",
        Quoted(run.id), fmt::join(archs, ", "), archs[0], archs[0]));
  }
  const std::string problem =
      fmt::format("nothing can take run {}: {}", Quoted(run.id), ExplainNoFit(runner, context.devices));
  if (!context.dry_run) run.file->runner.Fail(problem + ". To wait for an agent that fits, add --queue-anyway");
  warnings.push_back(problem);
  return "";
}

// A misspelt name would leave its model with too little.
void WarnOfIdleOverrides(const Suite& suite, Names& warnings) {
  for (const plan::SuiteSpec::Override& entry : suite.spec.overrides()) {
    const auto is_covered = [&](const std::string& model) { return Covers(entry, model); };
    if (is_covered(suite.spec.name()) || std::ranges::any_of(suite.lists, [&](const auto& list) {
          return std::ranges::any_of(list.second, is_covered);
        })) {
      continue;
    }
    warnings.push_back(
        fmt::format("override {} of suite {} matches no model", Quoted(entry.models()), suite.spec.name()));
  }
}

void CheckTasksFit(const NamedRun& run, const scheduler::Selector& runner, const std::vector<store::TaskSpec>& tasks,
                   const PlanningContext& context, Names& warnings) {
  std::set<std::pair<uint32_t, uint32_t>> checked;
  for (const store::TaskSpec& task : tasks) {
    if (!task.size || !checked.emplace(task.size->peers(), task.size->least_card_mib()).second) continue;
    const std::string shortfall = ExplainShortfall(runner, scheduler::Size::From(*task.size), context.devices);
    if (shortfall.empty()) continue;
    const std::string problem = fmt::format("{} in run {} needs {}", Quoted(task.model), Quoted(run.id), shortfall);
    if (!context.dry_run && !context.queue_anyway) {
      run.file->source.Fail(problem + ". To wait for a host that has enough, add --queue-anyway");
    }
    warnings.push_back(problem);
  }
}

void AddRun(const NamedRun& run, NewJob& job) {
  plan::RunPlan& planned = *job.record.plan.add_runs() = run.file->plan;
  planned.set_id(run.id);
  for (const Yaml& need : run.file->needs) {
    if (std::ranges::find(planned.needs(), need.Text()) == planned.needs().end()) planned.add_needs(need.Text());
  }
  size_t total = 0;
  for (const auto& stage : job.tasks) total += stage.size();
  const std::vector<Expansion> expansions = Expand(*run.file, run.suites);
  for (size_t i = 0; i < expansions.size(); ++i) {
    const auto& [variants, models, discovery] = expansions[i];
    if (expansions[i].IsEmpty()) continue;
    total += variants.size() * models.size();
    if (total > kMaxTasks) run.file->source.Fail(fmt::format("the job has more than {} tasks; split it", kMaxTasks));
    auto& tasks = job.tasks.emplace_back();
    for (const std::string& variant : variants) {
      for (const auto& [model, list] : models) tasks.push_back({.variant = variant, .model = model, .list = list});
    }
    plan::StagePlan& stage = *planned.add_stages();
    *stage.mutable_suite() = run.suites[i]->spec;
    AddRequirements(run.file->requirements, *stage.mutable_suite());
    SummarizeTasks(tasks, stage);
    if (discovery) {
      *stage.mutable_discovery() = *discovery;
      tasks.push_back({.kind = plan::TASK_KIND_DISCOVER});
    }
    if (!stage.suite().has_discover()) WarnOfIdleOverrides(*run.suites[i], job.warnings);
    if (HasSteps(stage.suite())) WantDiscovery(*planned.mutable_runner()->mutable_facts());
  }
}

void NameProjects(const NamedRun& run, int index, store::JobRecord& job) {
  for (int position = 0; position < job.plan.runs(index).stages_size(); ++position) {
    plan::SuiteSpec& suite = *job.plan.mutable_runs(index)->mutable_stages(position)->mutable_suite();
    if (!suite.has_source()) continue;
    const Values params = SetUpStage(job, index, position).params;
    for (const std::string& name : PlaceholdersIn(suite.source().repository())) {
      if (!params.at(name).empty()) continue;
      run.file->source.Fail(fmt::format("suite {} needs a repository; add --set {}=URL", suite.name(), name));
    }
    const std::string repository = FillPlaceholders(suite.source().repository(), params);
    suite.set_name(run.file->source.Blame([&] { return SuiteOfProject(suite.name(), repository); }));
  }
}

// `first_stage` is the index of the run's first in the job.
void AddBaseline(const NamedRun& run, const PlanningContext& context, size_t first_stage, plan::RunPlan& planned,
                 NewJob& job) {
  const std::string& name = job.record.plan.name();
  planned.set_baseline(ChooseBaseline(context.db, *run.file, name, context.submitter, job.warnings));
  const std::string& written = run.file->baseline.Text();
  // The job's own name means its last job, whose slowdowns must not become the next one's level.
  const bool is_own_name = written.empty() || written == name || written.starts_with(name + '~');
  planned.set_names_baseline(
      planned.baseline() != 0 && !is_own_name &&
      (!written.ends_with('?') || store::LoadJob(context.db, planned.baseline()).plan.name() != name));
  planned.set_requires_baseline(planned.names_baseline() && !written.ends_with('?'));
  if (planned.gate() == v1::GATE_BASELINE && planned.baseline() == 0) {
    job.warnings.push_back(
        fmt::format("no job named {} has passed yet, so run {} has no baseline, and fails on any unexpected failure",
                    name, run.id));
  }
  for (int position = 0; position < planned.stages_size(); ++position) {
    const std::string& suite = planned.stages(position).suite().name();
    const auto is_in_baseline = [&](const store::TaskSpec& task) {
      return store::TaskInJob(context.db, {suite, task.model, task.variant}, planned.baseline(), run.id).has_value();
    };
    if (planned.baseline() != 0 && !planned.stages(position).has_discovery() &&
        std::ranges::none_of(job.tasks[first_stage + position], is_in_baseline)) {
      job.warnings.push_back(
          fmt::format("baseline job {} has none of the {} tasks of run {}", planned.baseline(), suite, run.id));
    }
    std::optional<plan::Expectations> own = OwnExpectations(*run.file, planned, position, context.files);
    if (!own) continue;
    planned.mutable_stages(position)->set_has_own_expectations(true);
    job.expectations[first_stage + position] = std::move(*own);
  }
}

std::string DefaultJobName(const std::string& file_name, const plan::JobPlan& job) {
  const plan::SuiteSpec& suite = job.runs(0).stages(0).suite();
  std::string name = suite.has_source() ? suite.name() : job.runs(0).id();
  if (!file_name.empty()) {
    name = fs::path(file_name).stem().string() + suite.name().substr(WithoutProject(suite.name()).size());
  }
  try {
    CheckJobName(name);
    return name;
  } catch (const InvalidInput&) {
    return "job";
  }
}

}  // namespace

NewJob PlanJob(const JobFile& file, const std::string& file_name, const PlanningContext& context) {
  const std::vector<NamedRun> runs = NeedsFirst(NameRuns(file, context));
  // Not inside the braces below: g++ 12 destroys a nested aggregate twice when a later initialiser throws.
  Names warnings = CheckParams(file, runs);
  NewJob job = {.record = {.plan = file.plan}, .warnings = std::move(warnings)};
  job.record.plan.set_queues_anyway(context.queue_anyway);
  job.record.runs.resize(runs.size());
  for (int i = 0; i < std::ssize(runs); ++i) {
    AddRun(runs[i], job);
    NameProjects(runs[i], i, job.record);
  }
  std::vector<const RunFile*> files;
  std::ranges::transform(runs, std::back_inserter(files), &NamedRun::file);
  PairRuns(files, job);
  if (file.plan.name().empty()) job.record.plan.set_name(DefaultJobName(file_name, job.record.plan));
  size_t first_stage = 0;
  for (int i = 0; i < std::ssize(runs); ++i) {
    plan::RunPlan& planned = *job.record.plan.mutable_runs(i);
    AddBaseline(runs[i], context, first_stage, planned, job);
    first_stage += planned.stages_size();
  }
  // Last, so that a mistake in the file is reported whatever agents there are.
  // Only a file is meant to be the same job every time.
  const Values last_archs =
      file_name.empty() ? Values() : LastArchs(context.db, job.record.plan.name(), context.submitter);
  for (int i = 0; i < std::ssize(runs); ++i) {
    const std::optional<int> old_side = OldSideOf(job.record.plan, i);
    const scheduler::Selector& runner = job.record.plan.runs(i).runner();
    job.record.runs[i].arch = ChooseArch(runs[i], runner, last_archs, context, job.warnings);
    if (old_side) job.record.runs[*old_side].arch = job.record.runs[i].arch;
  }
  EstimateTasks(context.db, job);
  GoByLastLists(context.db, job.record);
  auto tasks = job.tasks.begin();
  for (int i = 0; i < std::ssize(runs); ++i) {
    const plan::RunPlan& planned = job.record.plan.runs(i);
    const std::string& arch = job.record.runs[i].arch;
    const scheduler::Selector runner = arch.empty() ? planned.runner() : scheduler::PinnedTo(arch, planned.runner());
    for (int stage = 0; stage < planned.stages_size(); ++stage) {
      CheckTasksFit(runs[i], runner, *tasks++, context, job.warnings);
    }
  }
  job.warnings = WithoutRepeats(job.warnings);
  return job;
}

}  // namespace harrow::planning
