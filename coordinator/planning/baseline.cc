#include "coordinator/planning/baseline.h"

#include <algorithm>
#include <unordered_set>

#include "common/base/text.h"
#include "common/base/times.h"
#include "common/formats/expectation_file.h"
#include "coordinator/store/expectations.h"
#include "coordinator/store/job_names.h"

namespace harrow::planning {
namespace {

store::JobRecord NamedBaseline(store::Database& db, const std::string& name, const std::string& submitter) {
  // A name stands for its latest job that can serve, so that a pull request need not wait for tonight's nightly.
  const auto can_serve = [](const store::NamedJob& job) { return job.HasRun() && !job.is_partial; };
  const auto named = store::LatestJobNamed(db, name, store::TokenMeantBy(db, name, submitter), can_serve);
  store::JobRecord job = store::LoadJob(db, named ? *named : store::ResolveJob(db, name, submitter));
  if (!IsFinal(job.state) || job.plan.is_trial() || (!named && job.plan.name() == name)) {
    throw NotFound("{} cannot be a baseline: it takes a job that ran to its end and is no trial; see `harrow jobs`",
                   Quoted(name));
  }
  return job;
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

JobId ChooseBaseline(store::Database& db, const RunFile& run, const std::string& job_name, const std::string& submitter,
                     Names& warnings) {
  // So one file serves a branch and its pull requests, and a job that failed is not the next one's baseline.
  if (run.baseline.IsSet() && run.baseline.Text() != job_name + '?') {
    const std::string& written = run.baseline.Text();
    const bool is_optional = written.ends_with('?');
    const std::string name = written.substr(0, written.size() - (is_optional ? 1 : 0));
    try {
      const store::JobRecord job = NamedBaseline(db, name, submitter);
      if (job.state != v1::STATE_PASSED && run.plan.gate() == v1::GATE_BASELINE) {
        warnings.push_back(fmt::format("baseline job {} did not pass, and what failed there is excused here", job.id));
      }
      return job.id;
    } catch (const Error& error) {
      if (!is_optional || error.code() != absl::StatusCode::kNotFound) {
        run.baseline.Fail(fmt::format("baseline: {}", error.what()));
      }
      warnings.push_back(fmt::format("no job named {} has ended yet, so it is not the baseline", Quoted(name)));
    }
  }
  if (run.plan.gate() != v1::GATE_BASELINE) return 0;
  const auto can_serve = [](const store::NamedJob& job) { return job.IsGood() && !job.is_partial; };
  return store::LatestJobNamed(db, job_name, submitter, can_serve).value_or(0);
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
  if ((stage.has_own_expectations() || stage.has_discovered_expectations()) && job.rerun_of) {
    return PinnedByOriginal(db, *job.rerun_of, job.plan.runs(run).id(), stage.suite().name());
  }
  std::unordered_set<std::string_view> models;
  for (const store::TaskSpec& task : tasks) models.insert(task.model);
  plan::Expectations pinned;
  for (v1::Expectation& expectation : store::ExpectationsOf(db, stage.suite().name())) {
    if ((stage.has_discovery() || models.contains(expectation.model())) && !HasExpired(expectation, now)) {
      *pinned.add_all() = std::move(expectation);
    }
  }
  return pinned;
}

bool HasExpired(const v1::Expectation& expectation, absl::Time now) {
  return expectation.has_expires_at() && FromProto(expectation.expires_at()) <= now;
}

}  // namespace harrow::planning
