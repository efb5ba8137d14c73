#include "coordinator/query/farm_usage.h"

#include <algorithm>
#include <map>
#include <set>

#include "common/base/error.h"
#include "common/base/times.h"
#include "coordinator/store/overview/usage.h"

namespace harrow::query {
namespace {

// The uses of one device, each by a job's position.
class DeviceLedger {
 public:
  void Add(size_t job, const store::Period& period) {
    edges_.push_back({period.start, true, job});
    edges_.push_back({period.end, false, job});
  }

  // Visits each stretch of time once for each use in it, with how many there were.
  void Divide(absl::FunctionRef<void(size_t job, const store::Period&, size_t among)> visit) {
    std::ranges::sort(edges_, {}, &Edge::time);
    std::multiset<size_t> users;
    absl::Time since;
    for (const Edge& edge : edges_) {
      for (const size_t job : users) visit(job, {since, edge.time}, users.size());
      since = edge.time;
      if (edge.is_start) {
        users.insert(edge.job);
      } else {
        users.erase(users.find(edge.job));
      }
    }
  }

 private:
  struct Edge {
    absl::Time time;
    bool is_start = false;
    size_t job = 0;
  };
  std::vector<Edge> edges_;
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
  if (start >= end) throw InvalidInput("the period must start before it ends, and before now");
  return {start, end};
}

}  // namespace

v1::GetUsageResponse GetUsage(store::Database& db, const v1::GetUsageRequest& request, absl::Time now) {
  const store::Period period = PeriodOf(request, now);
  const std::vector<store::JobInPeriod> jobs = store::JobsInPeriod(db, period);
  // By card model, agent and device.
  std::map<std::tuple<std::string, std::string, std::string>, DeviceLedger, std::less<>> devices;
  // Each job is taken to have waited for the kind of card that it got first.
  Names awaited(jobs.size());
  for (size_t job = 0; job < jobs.size(); ++job) {
    store::ForEachDeviceUse(db, jobs[job].id, now, [&](const store::DeviceUse& use) {
      if (awaited[job].empty()) awaited[job] = use.card_model;
      const store::Period counted = use.period.Within(period);
      if (counted.Seconds() > 0) devices[{use.card_model, use.agent, use.device}].Add(job, counted);
    });
  }

  // Time from before the spans were kept is not known to have been online, so it cannot be taken off that.
  const store::Period watched = period.Within({store::StartOfOnlineSpans(db).value_or(now), now});
  std::map<std::string, double> idle = store::OnlineSeconds(db, period);
  std::vector<std::map<std::string, double>> used(jobs.size());
  for (auto& [place, ledger] : devices) {
    const std::string& card_model = std::get<0>(place);
    ledger.Divide([&](size_t job, const store::Period& stretch, size_t among) {
      used[job][card_model] += stretch.Seconds() / static_cast<double>(among);
      idle[card_model] -= stretch.Within(watched).Seconds() / static_cast<double>(among);
    });
  }

  Shares by_token;
  Shares by_job_name;
  Shares by_card_model;
  for (size_t job = 0; job < jobs.size(); ++job) {
    const double wait = jobs[job].wait.Within(period).Seconds();
    if (!awaited[job].empty() && wait > 0) used[job].try_emplace(awaited[job]);
    double total = 0;
    for (const auto& [card_model, seconds] : used[job]) {
      AddJob(seconds, card_model == awaited[job] ? wait : 0, by_card_model[card_model]);
      total += seconds;
    }
    AddJob(total, wait, by_token[jobs[job].submitter]);
    AddJob(total, wait, by_job_name[jobs[job].name]);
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
