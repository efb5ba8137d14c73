#include "coordinator/planning/sources.h"

#include <algorithm>
#include <set>

#include "common/base/placeholders.h"
#include "common/model/project.h"

namespace harrow::planning {

std::vector<Source> SourcesOf(const store::JobRecord& job, int run) {
  std::vector<Source> sources;
  for (int stage = 0; stage < job.plan.runs(run).stages_size(); ++stage) {
    const plan::SuiteSpec& suite = job.plan.runs(run).stages(stage).suite();
    if (!suite.has_source()) continue;
    const StageSetup setup = SetUpStage(job, run, stage);
    const auto& outputs = job.runs[run].handoff.outputs();
    const auto output = outputs.find(suite.source().param());
    const bool is_output = output != outputs.end() && IsCommit(output->second);
    sources.push_back({.run = run,
                       .stage = stage,
                       .suite = suite.name(),
                       .revision = setup.revision,
                       .commit = is_output ? output->second : setup.params.at(suite.source().param())});
  }
  return sources;
}

std::vector<Source> SourcesBehind(const store::JobRecord& job, int run) {
  std::vector<Source> sources;
  std::set<int> behind = {run};
  std::set<std::string> revisions;
  for (; run >= 0; --run) {
    if (!behind.contains(run)) continue;
    for (const auto& [id, need] : NeedsOf(job, run)) behind.insert(static_cast<int>(need - job.runs.data()));
    std::ranges::copy_if(SourcesOf(job, run), std::back_inserter(sources),
                         [&](const Source& source) { return revisions.insert(source.revision.Key()).second; });
  }
  return sources;
}

store::JobRecord AtCommit(const store::JobRecord& old, const Source& source, const std::string& commit) {
  store::JobRecord job = old;
  (*job.plan.mutable_commits())[source.revision.Key()] = commit;

  // Suites without a `source` can get the revision too, from the job's param or the output that it came from.
  const plan::RunPlan& run = job.plan.runs(source.run);
  const std::string param = run.stages(source.stage).suite().source().param();
  const Names carriers = run.params().contains(param) ? PlaceholdersIn(run.params().at(param)) : Names{param};
  const auto move = [&](google::protobuf::Map<std::string, std::string>& values) {
    for (const std::string& name : carriers) {
      if (values.contains(name) && values.at(name) == source.revision.name) values[name] = commit;
    }
  };
  move(*job.plan.mutable_params());
  for (const auto& [id, need] : NeedsOf(job, source.run)) {
    move(*job.runs[need - job.runs.data()].handoff.mutable_outputs());
  }
  // Another repository that is asked for a revision of the same name stays where it was.
  for (int other = 0; other < job.plan.runs_size(); ++other) {
    for (const Source& before : SourcesOf(old, other)) {
      if (before.revision.repository == source.revision.repository) continue;
      (*job.plan.mutable_commits())[SetUpStage(job, other, before.stage).revision.Key()] =
          SetUpStage(old, other, before.stage)
              .params.at(job.plan.runs(other).stages(before.stage).suite().source().param());
    }
  }
  return job;
}

}  // namespace harrow::planning
