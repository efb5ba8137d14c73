#include "coordinator/planning/stage.h"

#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "common/base/digest.h"
#include "common/base/placeholders.h"
#include "common/base/times.h"
#include "common/model/project.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/sql/json.h"

namespace harrow::planning {
namespace {

// An empty value means "not set", so it overrides nothing.
template <typename Map>
void Override(Values& values, const Map& overrides) {
  for (const auto& [name, value] : overrides) {
    if (values.contains(name) && !value.empty()) values[name] = value;
  }
}

std::string EnvironmentName(const store::JobRecord& job, const std::string& arch, const plan::SuiteSpec& suite,
                            const StageSetup& setup) {
  const auto& key = suite.prepare().key();
  const bool is_reusable =
      !key.empty() && std::ranges::none_of(key, [&](const auto& name) { return setup.params.at(name).empty(); });
  Names identity = {suite.version(), arch};
  if (!setup.image.empty()) identity.push_back("image " + setup.image);
  for (const v1::Artifact& input : setup.inputs) identity.insert(identity.end(), {input.path(), input.digest()});
  if (is_reusable) {
    // Tasks can write to their environment, so it is only as trustworthy as whoever chose their code.
    identity.push_back("for " + job.submitted_by);
    // An old one may hold other dependencies than those built now, and its commit would be blamed for that.
    if (job.plan.bisects() != 0 && suite.has_source()) {
      identity.push_back(fmt::format("bisecting {}", job.plan.bisects()));
    }
    for (const std::string& name : key) identity.push_back(setup.params.at(name));
  } else {
    // With the time, because a restored or fresh coordinator can hand out a job's id again.
    identity.push_back(fmt::format("job {} of {}", job.id, absl::ToUnixMillis(job.submitted_at)));
    identity.push_back(store::ToJson(setup.params));
  }
  // Short, because it ends up in the #! lines of a Python environment.
  constexpr size_t kDigits = 20;
  return Digest(store::ToJson(identity)).substr(0, kDigits);
}

// Puts the job's commit in place of the revision's name.
void PinRevision(const plan::JobPlan& job, const plan::SuiteSpec::Source& source, StageSetup& setup) {
  if (source.param().empty()) return;
  std::string& revision = setup.params.at(source.param());
  setup.revision = {.repository = FillPlaceholders(source.repository(), setup.params), .name = revision};
  static constexpr std::array kTrunk = {"HEAD", "main", "master"};
  if (!IsCommit(revision) && std::ranges::count(kTrunk, absl::StripPrefix(revision, "refs/heads/")) == 0) {
    setup.branch = revision;
  }
  if (const auto commit = job.commits().find(setup.revision.Key()); commit != job.commits().end()) {
    revision = commit->second;
  } else if (!source.resolve().empty() && !IsCommit(revision)) {
    setup.unresolved = setup.revision.Key();
  }
}

// What chooses the stage's tests.
Values ScopeOf(const plan::StagePlan& stage, const Values& params) {
  Values scope;
  for (const std::string& name : stage.suite().discover().scope()) {
    if (!params.at(name).empty()) scope[name] = params.at(name);
  }
  const auto& lists = (stage.has_discovery() ? stage.discovery() : stage.discovered()).lists();
  // No param has this name.
  if (!lists.empty()) scope["(lists)"] = absl::StrJoin(lists, ",");
  return scope;
}

}  // namespace

StageSetup SetUpStage(const store::JobRecord& job, int run, int stage) {
  const plan::RunPlan& run_plan = job.plan.runs(run);
  const plan::SuiteSpec& suite = run_plan.stages(stage).suite();
  StageSetup setup = {.params = Sorted(suite.params())};

  Values& outputs = setup.outputs;
  for (const auto& [id, need] : NeedsOf(job, run)) {
    for (const auto& [name, value] : need->handoff.outputs()) outputs[name] = value;
    for (const v1::Artifact& artifact : need->handoff.artifacts()) {
      setup.inputs.emplace_back(artifact).set_path(id + '/' + artifact.path());
    }
  }
  Values job_params = Sorted(job.plan.params());
  Override(job_params, outputs);
  setup.image = FillPlaceholders(run_plan.image(), job_params);
  Values run_params;
  for (const auto& [name, text] : run_plan.params()) run_params[name] = FillPlaceholders(text, job_params);
  for (const Values* layer : {&job_params, &run_params, &outputs}) Override(setup.params, *layer);
  PinRevision(job.plan, suite.source(), setup);
  setup.scope = ScopeOf(run_plan.stages(stage), setup.params);

  if (suite.has_prepare() && setup.unresolved.empty()) {
    setup.environment = EnvironmentName(job, job.runs[run].arch, suite, setup);
  }
  return setup;
}

std::vector<std::pair<std::string, const store::RunRecord*>> NeedsOf(const store::JobRecord& job, int run) {
  std::vector<std::pair<std::string, const store::RunRecord*>> needs;
  for (const std::string& id : job.plan.runs(run).needs()) {
    for (int i = 0; i < run; ++i) {
      if (job.plan.runs(i).id() == id) needs.emplace_back(id, &job.runs[i]);
    }
  }
  return needs;
}

std::optional<StageCode> CodeOf(store::Database& db, StageId stage) {
  const std::optional<JobId> id = store::JobOfStage(db, stage);
  if (!id) return std::nullopt;
  const store::JobRecord job = store::LoadJob(db, *id);
  const auto [run, position] = job.PlaceOf(stage);
  StageCode code = {*id, run, job.plan.runs(run).stages(position).suite(), SetUpStage(job, run, position)};
  code.setup.image = store::FindVersion(db, *id, "image " + code.setup.image).value_or(code.setup.image);
  return code;
}

std::vector<std::pair<std::string, const store::RunRecord*>> PrerequisitesOf(const store::JobRecord& job, int run) {
  auto needs = NeedsOf(job, run);
  if (const std::optional<int> old_side = OldSideOf(job.plan, run)) {
    std::ranges::move(NeedsOf(job, *old_side), std::back_inserter(needs));
  }
  return needs;
}

bool HavePrerequisitesPassed(const store::JobRecord& job, int run) {
  return std::ranges::all_of(PrerequisitesOf(job, run),
                             [](const auto& need) { return need.second->state == v1::STATE_PASSED; });
}

std::optional<int> OldSideOf(const plan::JobPlan& job, int run) {
  if (job.runs(run).against().empty()) return std::nullopt;
  const auto found = std::ranges::find(job.runs(), job.runs(run).against(), &plan::RunPlan::id);
  return found == job.runs().end() ? std::nullopt : std::optional(static_cast<int>(found - job.runs().begin()));
}

std::optional<std::string> RunTakingTurnsWith(const store::JobRecord& job, int run) {
  if (!job.plan.runs(run).is_old_side() || IsNeeded(job.plan, run)) return std::nullopt;
  for (int other = run + 1; other < job.plan.runs_size(); ++other) {
    if (OldSideOf(job.plan, other) == run && !IsFinal(job.runs[other].state)) return job.plan.runs(other).id();
  }
  return std::nullopt;
}

bool HasSteps(const plan::SuiteSpec& suite) {
  return !suite.source().resolve().empty() || suite.has_discover() ||
         suite.selects() != plan::SuiteSpec::SELECTS_UNSPECIFIED;
}

bool IsNeeded(const plan::JobPlan& job, int run) {
  return std::ranges::any_of(job.runs(), [&](const plan::RunPlan& other) {
    return std::ranges::find(other.needs(), job.runs(run).id()) != other.needs().end();
  });
}

bool LacksBaseline(const plan::RunPlan& run) { return run.gate() == v1::GATE_BASELINE && run.baseline() == 0; }

v1::Gate GateInForce(const plan::JobPlan& job, int run) {
  const plan::RunPlan& plan = job.runs(run);
  const bool is_lenient = plan.gate() == v1::GATE_NONE || plan.gate() == v1::GATE_BASELINE;
  // Others build on a run that they need, so no gate excuses its failures.
  if (is_lenient && IsNeeded(job, run)) return v1::GATE_EXPECTED;
  return LacksBaseline(plan) ? v1::GATE_EXPECTED : plan.gate();
}

absl::Duration TimeoutOf(const plan::JobPlan& job) {
  return job.has_timeout() ? FromProto(job.timeout()) : absl::InfiniteDuration();
}

uint32_t TaskCount(const plan::RunPlan& run) {
  uint32_t tasks = 0;
  for (const plan::StagePlan& stage : run.stages()) tasks += stage.tasks();
  return tasks;
}

}  // namespace harrow::planning
