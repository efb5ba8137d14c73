#include "coordinator/query/overview.h"

#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <map>

#include "common/base/times.h"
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

// Those that its name means to whoever submitted it.
v1::Nightly NightsOf(store::Database& db, const store::JobRecord& latest) {
  v1::Nightly nightly;
  nightly.set_name(latest.plan.name());
  store::ForEachJobNamed(db, nightly.name(), latest.submitted_by, [&](const store::NamedJob& job) {
    if (!job.is_partial) *nightly.add_jobs() = SummarizeJob(db, store::LoadJob(db, job.id));
    return nightly.jobs_size() < kNights;
  });
  std::ranges::reverse(*nightly.mutable_jobs());
  return nightly;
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
    const std::string& name = schedule.request.name();
    const std::optional<JobId> job =
        schedule.last_job ? schedule.last_job : store::LatestJobBy(db, store::SubmitterOfSchedule(name));
    v1::Nightly nightly = job ? NightsOf(db, store::LoadJob(db, *job)) : v1::Nightly();
    if (!job) nightly.set_name(name);
    v1::Nightly& listed = by_name.try_emplace(nightly.name(), nightly).first->second;
    if (!listed.has_next_at() || schedule.next_at < FromProto(listed.next_at())) {
      *listed.mutable_next_at() = ToProto(schedule.next_at);
    }
    if (!schedule.last_problem.empty()) listed.set_problem(schedule.last_problem);
  }
  for (const JobId job : store::LatestImports(db)) {
    const store::JobRecord imported = store::LoadJob(db, job);
    v1::Nightly& listed = by_name[imported.plan.name()];
    if (listed.jobs().empty()) listed.MergeFrom(NightsOf(db, imported));
  }
  v1::ListNightliesResponse response;
  for (auto& [name, nightly] : by_name) *response.add_nightlies() = std::move(nightly);
  return response;
}

}  // namespace harrow::query
