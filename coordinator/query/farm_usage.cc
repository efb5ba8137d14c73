#include "coordinator/query/farm_usage.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/error.h"
#include "common/base/times.h"
#include "coordinator/planning/stage.h"
#include "coordinator/store/overview/usage.h"

namespace harrow::query {
namespace {

// Periods that may overlap, such as the uses of one device. Each has its owner's position.
class Timeline {
 public:
  void Add(size_t owner, const store::Period& period) {
    edges_.push_back({period.start, true, owner});
    edges_.push_back({period.end, false, owner});
  }

  // Visits each stretch of time once for each owner in it, with the part that is that one's.
  void Divide(absl::FunctionRef<void(size_t owner, const store::Period&, double part)> visit) {
    std::ranges::sort(edges_, {}, &Edge::time);
    std::multiset<size_t> owners;
    absl::Time since;
    for (const Edge& edge : edges_) {
      for (const size_t owner : owners) visit(owner, {since, edge.time}, 1 / static_cast<double>(owners.size()));
      since = edge.time;
      if (edge.is_start) {
        owners.insert(edge.owner);
      } else {
        owners.erase(owners.find(edge.owner));
      }
    }
  }

 private:
  struct Edge {
    absl::Time time;
    bool is_start = false;
    size_t owner = 0;
  };
  std::vector<Edge> edges_;
};

// When a job's runs could have started, and had no device yet.
class Waits {
 public:
  explicit Waits(const store::JobRecord& job) : job_(job), runs_(job.runs.size()) {}

  // In the order of their starts.
  void Add(const store::DeviceUse& use) {
    RunTimes& run = runs_[job_.PlaceOf(use.stage).first];
    if (run.card_model.empty()) run = {use.card_model, use.lease};
    run.active.end = std::max(run.active.end, use.lease.end);
  }

  // By the card model that each run got, and for them all under "". Time in which several runs wait counts once.
  std::map<std::string, double> SecondsWithin(const store::Period& period) const {
    std::map<std::string, Timeline> timelines;
    for (int run = 0; run < std::ssize(runs_); ++run) {
      const store::Period wait = WaitOf(run).Within(period);
      if (wait.Seconds() == 0) continue;
      for (const std::string& card_model : std::set<std::string>{"", runs_[run].card_model}) {
        timelines[card_model].Add(run, wait);
      }
    }
    std::map<std::string, double> seconds;
    for (auto& [card_model, timeline] : timelines) {
      double& sum = seconds[card_model];
      timeline.Divide([&](size_t, const store::Period& stretch, double part) { sum += part * stretch.Seconds(); });
    }
    return seconds;
  }

 private:
  struct RunTimes {
    // Empty if it has had no device.
    std::string card_model;
    store::Period active;
  };

  store::Period WaitOf(int run) const {
    store::Period wait = {job_.submitted_at, job_.finished_at.value_or(absl::InfiniteFuture())};
    for (const auto& [id, need] : planning::PrerequisitesOf(job_, run)) {
      if (need->state != v1::STATE_PASSED) return {};
      wait.start = std::max(wait.start, runs_[need - job_.runs.data()].active.end);
    }
    if (!runs_[run].card_model.empty()) return {wait.start, runs_[run].active.start};
    // One that has passed without a device was kept or reused.
    return job_.runs[run].state == v1::STATE_PASSED ? store::Period() : wait;
  }

  const store::JobRecord& job_;
  std::vector<RunTimes> runs_;
};

struct JobShare {
  std::string name;
  std::string submitter;
  // Both by card model.
  std::map<std::string, double> waited;
  std::map<std::string, double> used;
};

using Shares = std::map<std::string, v1::UsageShare>;

void AddJob(double card_seconds, double waiting_seconds, v1::UsageShare& share) {
  share.set_jobs(share.jobs() + 1);
  share.set_card_seconds(share.card_seconds() + card_seconds);
  share.set_waiting_seconds(share.waiting_seconds() + waiting_seconds);
  share.set_longest_wait_seconds(std::max(share.longest_wait_seconds(), waiting_seconds));
}

google::protobuf::RepeatedPtrField<v1::UsageShare> LargestFirst(const Shares& shares) {
  google::protobuf::RepeatedPtrField<v1::UsageShare> sorted;
  for (const auto& [name, share] : shares) (*sorted.Add() = share).set_name(name);
  std::ranges::stable_sort(sorted, std::greater(), &v1::UsageShare::card_seconds);
  return sorted;
}

store::Period PeriodOf(const v1::GetUsageRequest& request, absl::Time now) {
  const absl::Time end = request.has_until() ? std::min(FromProto(request.until()), now) : now;
  const absl::Time start = request.has_since() ? FromProto(request.since()) : end - absl::Hours(7 * 24);
  if (start < absl::UnixEpoch()) throw InvalidInput("the period cannot start before 1970");
  if (start >= end) throw InvalidInput("the period must start before it ends, and before now");
  return {start, end};
}

}  // namespace

v1::GetUsageResponse GetUsage(store::Database& db, const v1::GetUsageRequest& request, absl::Time now) {
  const store::Period period = PeriodOf(request, now);
  std::vector<JobShare> jobs;
  // By card model, agent and device.
  std::map<std::tuple<std::string, std::string, std::string>, Timeline> devices;
  for (const JobId id : store::JobsInPeriod(db, period)) {
    const store::JobRecord job = store::LoadJob(db, id);
    Waits waits(job);
    store::ForEachDeviceUse(db, id, now, [&](const store::DeviceUse& use) {
      waits.Add(use);
      const store::Period counted = use.period.Within(period);
      if (counted.Seconds() > 0) devices[{use.card_model, use.agent, use.device}].Add(jobs.size(), counted);
    });
    jobs.push_back({.name = job.plan.name(), .submitter = job.submitted_by, .waited = waits.SecondsWithin(period)});
  }

  // Time from before the spans were kept is not known to have been online, so it cannot be taken off that.
  const store::Period watched = period.Within({store::StartOfOnlineSpans(db).value_or(now), now});
  std::map<std::string, double> idle = store::OnlineSeconds(db, period);
  for (auto& [place, timeline] : devices) {
    const std::string& card_model = std::get<0>(place);
    timeline.Divide([&](size_t job, const store::Period& stretch, double part) {
      jobs[job].used[card_model] += part * stretch.Seconds();
      idle[card_model] -= part * stretch.Within(watched).Seconds();
    });
  }

  Shares by_token;
  Shares by_job_name;
  Shares by_card_model;
  for (JobShare& job : jobs) {
    for (const auto& [card_model, seconds] : job.waited) {
      if (!card_model.empty()) job.used.try_emplace(card_model);
    }
    double total = 0;
    for (const auto& [card_model, seconds] : job.used) {
      AddJob(seconds, job.waited[card_model], by_card_model[card_model]);
      total += seconds;
    }
    AddJob(total, job.waited[""], by_token[job.submitter]);
    AddJob(total, job.waited[""], by_job_name[job.name]);
  }
  for (const auto& [card_model, seconds] : idle) by_card_model[card_model].set_idle_seconds(std::max(0.0, seconds));

  v1::GetUsageResponse response;
  *response.mutable_since() = ToProto(period.start);
  *response.mutable_until() = ToProto(period.end);
  *response.mutable_by_token() = LargestFirst(by_token);
  *response.mutable_by_job_name() = LargestFirst(by_job_name);
  *response.mutable_by_card_model() = LargestFirst(by_card_model);
  return response;
}

}  // namespace harrow::query
