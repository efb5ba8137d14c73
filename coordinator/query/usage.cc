#include "coordinator/query/usage.h"

#include <algorithm>
#include <map>

#include "coordinator/store/durations.h"

namespace harrow::query {
namespace {

// Some attempts, and the devices that they ran on.
class DeviceTime {
 public:
  void Add(const store::EndedAttempt& attempt) {
    AddOn(attempt.device, attempt);
    for (const std::string& peer : attempt.peers) AddOn(peer, attempt);
    longest_ = std::max(longest_, attempt.seconds);
    start_ = std::min(start_, attempt.started_at);
    end_ = std::max(end_, attempt.finished_at);
  }

  size_t devices() const { return devices_.size(); }
  double seconds() const { return seconds_; }
  double LimitOn(size_t devices) const {
    return devices == 0 ? 0 : std::max(longest_, seconds_ / static_cast<double>(devices));
  }
  double Capacity() const { return devices_.empty() ? 0 : absl::ToDoubleSeconds((end_ - start_) * devices()); }

 private:
  // Time in which attempts share a card counts once.
  void AddOn(const std::string& device, const store::EndedAttempt& attempt) {
    absl::Time& busy_until = devices_[{attempt.agent, device}];
    const double unshared = std::max(0.0, absl::ToDoubleSeconds(attempt.finished_at - busy_until));
    seconds_ += attempt.may_share ? std::min(attempt.seconds, unshared) : attempt.seconds;
    busy_until = std::max(busy_until, attempt.finished_at);
  }

  // Each with the end of its last attempt.
  std::map<std::pair<std::string, std::string>, absl::Time> devices_;
  double seconds_ = 0;
  double longest_ = 0;
  absl::Time start_ = absl::InfiniteFuture();
  absl::Time end_ = absl::InfinitePast();
};

double LongestChainOfNeeds(const store::JobRecord& job, const std::vector<DeviceTime>& runs,
                           std::map<std::string, DeviceTime>& archs) {
  std::map<std::string, double> ends;
  double longest = 0;
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    double start = 0;
    for (const std::string& need : job.plan.runs(run).needs()) start = std::max(start, ends[need]);
    // On all the job's devices, and not only those that this run happened to get.
    const double end = start + runs[run].LimitOn(archs[job.runs[run].arch].devices());
    ends[job.plan.runs(run).id()] = end;
    longest = std::max(longest, end);
  }
  return longest;
}

}  // namespace

std::optional<v1::Usage> UsageOf(store::Database& db, const store::JobRecord& job) {
  if (job.plan.is_imported() || !job.started_at || !job.finished_at) return std::nullopt;
  std::map<StageId, size_t> run_of;
  for (size_t run = 0; run < job.runs.size(); ++run) {
    for (const StageId stage : job.runs[run].stages) run_of[stage] = run;
  }
  std::vector<DeviceTime> runs(job.runs.size());
  // Apart, so that cards do not count as idle while the build that they wait for runs on a CPU.
  std::map<std::string, DeviceTime> archs;
  store::ForEachEndedAttempt(db, job.id, [&](const store::EndedAttempt& attempt) {
    const size_t run = run_of.at(attempt.stage);
    runs[run].Add(attempt);
    archs[job.runs[run].arch].Add(attempt);
  });

  v1::Usage usage;
  usage.set_limit_seconds(LongestChainOfNeeds(job, runs, archs));
  double capacity = 0;
  for (const auto& [arch, load] : archs) {
    usage.set_devices(usage.devices() + load.devices());
    usage.set_card_seconds(usage.card_seconds() + load.seconds());
    usage.set_limit_seconds(std::max(usage.limit_seconds(), load.LimitOn(load.devices())));
    capacity += load.Capacity();
  }
  if (capacity > 0) usage.set_busy(std::min(1.0, usage.card_seconds() / capacity));
  return usage;
}

}  // namespace harrow::query
