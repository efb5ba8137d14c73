#include "coordinator/planning/baseline.h"

#include <algorithm>
#include <unordered_set>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/formats/expectation_file.h"
#include "coordinator/store/expectations.h"

namespace harrow::planning {
namespace {

bool IsWhole(const plan::JobPlan& job) { return !job.is_partial() && !job.is_trial(); }

// Anyone can give a job any name, so only the submitter's own jobs count, and those of admins and schedules.
JobId LastPassed(store::Database& db, const std::string& name, const std::string& submitter) {
  for (const JobId id : store::JobsNamed(db, name, {"passed"})) {
    const store::JobRecord job = store::LoadJob(db, id);
    if (IsWhole(job.plan) && (job.submitter_role == v1::ROLE_ADMIN || job.submitted_by == submitter)) return id;
  }
  return 0;
}

JobId NamedBaseline(store::Database& db, const Yaml& reference) {
  const std::string& name = reference.Text();
  // A name stands for its latest job that can serve, so that a pull request need not wait for tonight's nightly.
  for (const JobId id : store::JobsNamed(db, name, {"passed", "failed", "incomplete"})) {
    if (IsWhole(store::LoadJob(db, id).plan)) return id;
  }
  store::JobRecord job;
  try {
    job = store::LoadJob(db, store::ResolveJob(db, name));
  } catch (const Error& error) {
    reference.Fail(fmt::format("baseline: {}", error.what()));
  }
  if (!IsFinal(job.state) || job.plan.is_trial() || job.plan.name() == name) {
    reference.Fail(
        fmt::format("{} cannot be a baseline: it takes a job that ran to its end and is no trial; see `harrow jobs`",
                    Quoted(name)));
  }
  return job.id;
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

JobId ChooseBaseline(store::Database& db, const RunFile& run, const std::string& job_name,
                     const std::string& submitter) {
  if (run.baseline.IsSet()) return NamedBaseline(db, run.baseline);
  return run.plan.gate() == v1::GATE_BASELINE ? LastPassed(db, job_name, submitter) : 0;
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

}  // namespace harrow::planning
