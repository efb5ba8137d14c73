#include "coordinator/farm/waiting.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <span>

#include "common/frozen_phrases.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/farm/pools.h"
#include "coordinator/store/durations.h"

namespace harrow::farm {
namespace {

// "job 3", or "jobs 3, 4, 5 and 2 more".
std::string JobsPhrase(const Names& jobs) {
  constexpr size_t kMaxNamed = 3;
  if (jobs.size() == 1) return "job " + jobs.front();
  const size_t listed = std::min(jobs.size() - 1, kMaxNamed);
  const size_t rest = jobs.size() - listed;
  return fmt::format("jobs {} and {}", fmt::join(std::span(jobs).first(listed), ", "),
                     rest == 1 ? jobs.back() : fmt::format("{} more", rest));
}

bool HasPassed(const std::pair<std::string, const store::RunRecord*>& need) {
  return need.second->state == v1::STATE_PASSED;
}

// Whether a task of the job waits for nothing but a device, and one of these would do.
bool WantsAnyOf(store::Database& db, const store::JobRecord& job, const Devices& devices,
                const std::vector<store::Occupation>& occupations) {
  if (JobAheadInGroup(db, job)) return false;
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    const store::RunRecord& record = job.runs[run];
    if (IsFinal(record.state) || !std::ranges::all_of(NeedsOf(job, run), HasPassed)) continue;
    v1::Tally tally;
    for (const StageId stage : record.stages) store::AddTally(db, stage, tally);
    const size_t running = std::ranges::count_if(
        occupations, [&](const auto& o) { return o.task && std::ranges::count(record.stages, o.stage) > 0; });
    const scheduler::Selector runner = scheduler::PinnedTo(record.arch, job.plan.runs(run).runner());
    if (tally.finished() + running < TaskCount(job.plan.runs(run)) &&
        std::ranges::any_of(devices, [&](const auto& device) { return scheduler::Matches(runner, device); })) {
      return true;
    }
  }
  return false;
}

}  // namespace

std::string Hindrances::Of(int run) {
  if (const std::optional<JobId> ahead = JobAheadInGroup(db_, job_)) {
    return fmt::format("waiting for job {} of its concurrency group", *ahead);
  }
  for (const auto& need : NeedsOf(job_, run)) {
    if (!HasPassed(need)) return "waiting for run " + need.first;
  }
  const std::string& arch = job_.runs[run].arch;
  const scheduler::Selector& asked = job_.plan.runs(run).runner();
  const scheduler::Selector runner = arch.empty() ? asked : scheduler::PinnedTo(arch, asked);
  if (working_.empty()) working_ = WorkingDevices(db_);
  if (!scheduler::ArchitecturesFor(runner, working_).empty()) return ForDevices(runner);
  return WaitForPool(db_, runner, job_.plan.runs(run)).value_or(ForAgents(runner));
}

std::string Hindrances::ForDevices(const scheduler::Selector& runner) const {
  Devices fitting;
  std::set<std::pair<std::string, std::string>> places;
  for (const scheduler::DeviceFacts& device : working_) {
    if (!scheduler::Matches(runner, device)) continue;
    fitting.push_back(device);
    places.emplace(device.facts.at("agent"), device.id);
  }
  const std::vector<store::Occupation> occupations = store::Occupations(db_);
  std::set<JobId> holders;
  for (const store::Occupation& occupation : occupations) {
    if (places.contains({occupation.agent, occupation.device})) holders.insert(occupation.job);
  }
  Names ahead;
  Names busy_with;
  for (const JobId id : store::UnfinishedJobs(db_)) {
    if (id == job_.id) continue;
    const store::JobRecord other = store::LoadJob(db_, id);
    if (other.plan.priority() > job_.plan.priority() && WantsAnyOf(db_, other, fitting, occupations)) {
      ahead.push_back(fmt::format("{} (priority {})", id, other.plan.priority()));
    }
    if (holders.contains(id)) busy_with.push_back(std::to_string(id));
  }
  if (!ahead.empty()) return "waiting for a free device, behind " + JobsPhrase(ahead);
  if (!busy_with.empty()) return "waiting for a free device: those that fit are busy with " + JobsPhrase(busy_with);
  return holders.empty() ? "waiting for a free device" : "waiting for a free device, behind the job's other runs";
}

std::string Hindrances::ForAgents(const scheduler::Selector& runner) const {
  if (!scheduler::ArchitecturesFor(runner, OnlineDevices(db_)).empty()) {
    return fmt::format("{}: the devices that fit are quarantined, draining or paused (see `harrow agents`)",
                       kWaitingForAnAgent);
  }
  const Devices known = KnownDevices(db_);
  if (!scheduler::ArchitecturesFor(runner, known).empty()) {
    return fmt::format("{}: those that fit are offline", kWaitingForAnAgent);
  }
  return fmt::format("{}: {}", kWaitingForAnAgent, ExplainNoFit(runner, known));
}

}  // namespace harrow::farm
