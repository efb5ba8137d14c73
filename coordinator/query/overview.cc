#include "coordinator/query/overview.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>

#include "common/base/files.h"
#include "common/base/times.h"
#include "common/model/job_file.h"
#include "coordinator/query/filters.h"
#include "coordinator/query/jobs.h"
#include "coordinator/store/job_names.h"
#include "coordinator/store/overview/names.h"
#include "coordinator/store/triggers/schedules.h"

namespace harrow::query {
namespace {

constexpr int kMaxFound = 50;
constexpr int kNights = 30;

v1::SearchFarmResponse::FoundJob FoundJob(store::Database& db, JobId id) {
  const store::JobRecord record = store::LoadJob(db, id);
  v1::SearchFarmResponse::FoundJob job;
  job.set_id(id);
  job.set_name(record.plan.name());
  job.set_state(record.state);
  job.set_is_imported(record.plan.is_imported());
  *job.mutable_submitted_at() = ToProto(record.submitted_at);
  return job;
}

v1::SearchFarmResponse::FoundModel FoundModel(const store::KnownName& name) {
  v1::SearchFarmResponse::FoundModel model;
  model.set_suite(name.suite);
  model.set_model(name.model);
  model.set_case_(name.case_name);
  return model;
}

std::vector<JobId> JobsMatching(store::Database& db, const std::string& text) {
  std::vector<JobId> jobs = store::FindJobs(db, {.text = text}, kMaxFound);
  if (JobId number = 0; absl::SimpleAtoi(absl::StripPrefix(text, "#"), &number) && store::HasJob(db, number)) {
    std::erase(jobs, number);
    jobs.insert(jobs.begin(), number);
    jobs.resize(std::min<size_t>(jobs.size(), kMaxFound));
  }
  return jobs;
}

// Those that the name means to the token.
v1::Nightly NightsOf(store::Database& db, const std::string& name, const std::string& token) {
  v1::Nightly nightly;
  nightly.set_name(name);
  store::ForEachJobNamed(db, name, token, [&](const store::NamedJob& job) {
    if (!job.is_partial) *nightly.add_jobs() = SummarizeJob(db, store::LoadJob(db, job.id));
    return nightly.jobs_size() < kNights;
  });
  std::ranges::reverse(*nightly.mutable_jobs());
  return nightly;
}

std::string JobNameOf(store::Database& db, const store::ScheduleRecord& schedule) {
  if (schedule.last_job) return store::LoadJob(db, *schedule.last_job).plan.name();
  const v1::SubmitJobRequest& job = schedule.request.job();
  std::string name = ParseJobFile(job.job_file(), job.file_name(), Sorted(job.params())).plan.name();
  if (!name.empty()) return name;
  return job.file_name().empty() ? schedule.request.name() : fs::path(job.file_name()).stem().string();
}

}  // namespace

v1::SearchFarmResponse SearchFarm(store::Database& db, const std::string& typed) {
  const std::string text = SearchText(typed);
  v1::SearchFarmResponse found;
  if (text.empty()) return found;
  for (const JobId job : JobsMatching(db, text)) *found.add_jobs() = FoundJob(db, job);
  for (const auto& [job, commit] : store::CommitsContaining(db, text, kMaxFound)) {
    (*found.add_commits() = FoundJob(db, job)).set_commit(commit);
  }
  for (const auto& name : store::ModelsContaining(db, text, kMaxFound)) *found.add_models() = FoundModel(name);
  for (const auto& name : store::CasesContaining(db, text, kMaxFound)) *found.add_cases() = FoundModel(name);
  for (const std::string& agent : store::AgentsContaining(db, text, kMaxFound)) found.add_agents(agent);
  return found;
}

v1::ListNightliesResponse ListNightlies(store::Database& db) {
  std::map<std::string, v1::Nightly> by_name;
  for (const store::ScheduleRecord& schedule : store::Schedules(db)) {
    const v1::Nightly nightly =
        NightsOf(db, JobNameOf(db, schedule), store::SubmitterOfSchedule(schedule.request.name()));
    v1::Nightly& listed = by_name.try_emplace(nightly.name(), nightly).first->second;
    if (!listed.has_next_at() || schedule.next_at < FromProto(listed.next_at())) {
      *listed.mutable_next_at() = ToProto(schedule.next_at);
    }
    if (!schedule.last_problem.empty()) listed.set_problem(schedule.last_problem);
  }
  for (const JobId job : store::LatestImports(db)) {
    const store::JobRecord imported = store::LoadJob(db, job);
    v1::Nightly& listed = by_name[imported.plan.name()];
    if (listed.jobs().empty()) listed.MergeFrom(NightsOf(db, imported.plan.name(), imported.submitted_by));
  }
  v1::ListNightliesResponse response;
  for (auto& [name, nightly] : by_name) *response.add_nightlies() = std::move(nightly);
  return response;
}

}  // namespace harrow::query
