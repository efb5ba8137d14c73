#include "coordinator/farm/standards.h"

#include <algorithm>
#include <unordered_set>

#include "common/expectation_file.h"
#include "common/text.h"
#include "common/times.h"
#include "coordinator/farm/stage.h"
#include "coordinator/store/expectations.h"

namespace harrow::farm {
namespace {

absl::Time FirstSubmitted(store::Database& db, store::JobRecord job) {
  while (job.rerun_of) job = store::LoadJob(db, *job.rerun_of);
  return job.submitted_at;
}

std::optional<JobId> LatestWholeJob(store::Database& db, const std::string& name, const Names& states) {
  for (const JobId id : store::JobsNamed(db, name, states)) {
    const plan::JobPlan plan = store::LoadJob(db, id).plan;
    if (!plan.is_partial() && !plan.is_trial()) return id;
  }
  return std::nullopt;
}

JobId NamedBaseline(store::Database& db, const Yaml& reference) {
  JobId id = 0;
  try {
    id = store::ResolveJob(db, reference.Text());
  } catch (const Error& error) {
    reference.Fail(fmt::format("baseline: {}", error.what()));
  }
  const store::JobRecord job = store::LoadJob(db, id);
  // A name stands for its latest job that can serve, so that a pull request need not wait for tonight's nightly.
  if (reference.Text() == job.plan.name())
    id = LatestWholeJob(db, job.plan.name(), {"passed", "failed", "incomplete"}).value_or(id);
  const store::JobRecord chosen = store::LoadJob(db, id);
  if (!IsFinal(chosen.state) || chosen.plan.is_trial()) {
    reference.Fail(fmt::format("job {} is {}, so it cannot be a baseline; choose one that has ended from `harrow jobs`",
                               id, chosen.plan.is_trial() ? "a trial" : Word(chosen.state)));
  }
  return id;
}

plan::Expectations PinnedByOriginal(store::Database& db, JobId original, const std::string& run,
                                    const std::string& suite) {
  const store::JobRecord job = store::LoadJob(db, original);
  for (int i = 0; i < job.plan.runs_size(); ++i) {
    const plan::RunPlan& plan = job.plan.runs(i);
    for (int position = 0; plan.id() == run && position < plan.stages_size(); ++position) {
      if (plan.stages(position).suite().name() != suite) continue;
      return store::PinnedExpectations(db, job.runs[i].stages[position]);
    }
  }
  return {};
}

}  // namespace

Standards StandardsOf(store::Database& db, const store::JobRecord& job, int run, int position) {
  const plan::RunPlan& plan = job.plan.runs(run);
  Standards standards = {.run = job.runs[run].id,
                         .run_name = plan.id(),
                         .job_name = job.plan.name(),
                         .is_trial = job.plan.is_trial(),
                         .submitted_at = job.submitted_at,
                         .history_ends = FirstSubmitted(db, job),
                         .retries = static_cast<int>(plan.retries()),
                         .gate = GateInForce(job.plan, run),
                         .suite = plan.stages(position).suite()};
  if (plan.baseline() != 0) standards.baseline = plan.baseline();
  plan::Expectations pinned = store::PinnedExpectations(db, job.runs[run].stages[position]);
  for (v1::Expectation& expectation : *pinned.mutable_all()) standards.expectations.Add(std::move(expectation));
  return standards;
}

JobId ChooseBaseline(store::Database& db, const RunFile& run, const std::string& job_name) {
  if (run.baseline.IsSet()) return NamedBaseline(db, run.baseline);
  return run.plan.gate() == v1::GATE_BASELINE ? LatestWholeJob(db, job_name, {"passed"}).value_or(0) : 0;
}

std::optional<plan::Expectations> OwnExpectations(const RunFile& run, const plan::RunPlan& plan, int position,
                                                  const Files& files) {
  const plan::SuiteSpec& suite = plan.stages(position).suite();
  const auto names_any = [&](const std::string& path) {
    return std::ranges::any_of(plan.stages(), [&](const plan::StagePlan& stage) {
      return NamesSuite(fs::path(path).filename(), stage.suite().name());
    });
  };
  std::optional<plan::Expectations> own;
  for (const Yaml& reference : run.expect) {
    const std::string& written = reference.Text();
    const std::string folder = written.ends_with('/') ? written : written + '/';
    bool is_carried = false;
    for (const auto& [path, bytes] : Sorted(files)) {
      if (path != written && !(path.starts_with(folder) && names_any(path))) continue;
      is_carried = true;
      if (names_any(path) && !NamesSuite(fs::path(path).filename(), suite.name())) continue;
      if (!own) own.emplace();
      for (v1::Expectation& row : ParseExpectationFile(bytes, path, suite, {})) *own->add_all() = std::move(row);
    }
    if (!is_carried) {
      reference.Fail(
          fmt::format("the request's `files` has neither {0}, nor a file in {0} that is named after one of "
                      "this run's suites",
                      Quoted(written)));
    }
  }
  return own;
}

plan::Expectations ExpectationsToPin(store::Database& db, const store::JobRecord& job, int run, int position,
                                     const std::vector<store::TaskSpec>& tasks, absl::Time now) {
  const plan::StagePlan& stage = job.plan.runs(run).stages(position);
  if (stage.has_own_expectations() && job.rerun_of) {
    return PinnedByOriginal(db, *job.rerun_of, job.plan.runs(run).id(), stage.suite().name());
  }
  std::unordered_set<std::string_view> models;
  for (const store::TaskSpec& task : tasks) models.insert(task.model);
  plan::Expectations pinned;
  for (v1::Expectation& expectation : store::ExpectationsOf(db, stage.suite().name())) {
    if (models.contains(expectation.model()) && !HasExpired(expectation, now)) {
      *pinned.add_all() = std::move(expectation);
    }
  }
  return pinned;
}

bool HasExpired(const v1::Expectation& expectation, absl::Time now) {
  return expectation.has_expires_at() && FromProto(expectation.expires_at()) <= now;
}

}  // namespace harrow::farm
