#include "coordinator/scheduler/rehearsal.h"

#include <algorithm>
#include <utility>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {
namespace {

absl::Duration WorkOf(absl::Duration length, int64_t portion) { return length * portion / kWholeDevice; }

class Performance {
 public:
  explicit Performance(Rehearsal rehearsal)
      : script_(std::move(rehearsal)),
        scheduler_(absl::InfiniteDuration(), script_.ageing, [this] { return std::to_string(++leases_); }) {
    for (const auto& [agent, devices] : script_.hosts) scheduler_.Connect(agent, devices, {}, Now());
    for (Rehearsal::Part& part : script_.parts) {
      pending_.push_back(&part);
      absl::Duration& work = work_left_[part.spec.id];
      const DeviceFacts typical = DeviceFor(part.spec.runner);
      for (const auto& [task, expected, size, is_urgent] : part.tasks) {
        work += WorkOf(script_.length({.stage = part.spec.id, .task = task, .expected = expected}),
                       typical.PortionFor(size));
      }
      for (const Rerun& rerun : part.reruns) {
        work += WorkOf(script_.length({.stage = part.spec.id, .task = rerun.task, .expected = rerun.expected}),
                       typical.PortionFor(rerun.size));
      }
    }
  }

  Timetable Play() && {
    StartParts();
    for (const Lease& lease : script_.running) {
      if (!active_.contains(lease.stage)) continue;
      scheduler_.Restore(lease, Now());
      under_way_.emplace(script_.length(lease), lease);
    }
    for (const auto& [stage, job] : std::map(active_)) EndIfDrained(stage);
    while (leases_ < script_.max_leases) {
      for (Lease& lease : scheduler_.Dispatch(Now())) Start(std::move(lease));
      if (under_way_.empty()) return {std::move(starts_), std::move(ends_)};
      PlayNextMoment();
    }
    SpreadWhatIsLeft();
    return {std::move(starts_), std::move(ends_)};
  }

 private:
  absl::Time Now() const { return absl::UnixEpoch() + elapsed_; }

  void PlayNextMoment() {
    auto& deadlines = script_.deadlines;
    elapsed_ = under_way_.begin()->first;
    if (!deadlines.empty()) elapsed_ = std::min(elapsed_, deadlines.begin()->first);
    while (!under_way_.empty() && under_way_.begin()->first == elapsed_) {
      Finish(under_way_.extract(under_way_.begin()).mapped());
    }
    while (!deadlines.empty() && deadlines.begin()->first == elapsed_) {
      TimeOut(deadlines.extract(deadlines.begin()).mapped());
    }
  }

  void StartParts() {
    std::erase_if(pending_, [&](Rehearsal::Part* part) {
      if (!std::ranges::all_of(part->after, [&](StageId other) { return ends_.contains(other); })) return false;
      scheduler_.AddStage(part->spec, std::move(part->tasks));
      for (const auto& [agent, preparation] : part->preparations) {
        scheduler_.SetPreparation(part->spec.id, agent, preparation);
      }
      for (Rerun& rerun : part->reruns) scheduler_.EnqueueRerun(part->spec.id, std::move(rerun));
      active_[part->spec.id] = part->spec.job;
      return true;
    });
  }

  void Start(Lease lease) {
    const absl::Duration length = script_.length(lease);
    starts_.try_emplace(lease.stage, elapsed_);
    if (const auto timeout = script_.timeouts.extract(active_.at(lease.stage))) {
      script_.deadlines.emplace(elapsed_ + timeout.mapped(), timeout.key());
    }
    if (lease.task) work_left_[lease.stage] -= WorkOf(length, lease.portion);
    under_way_.emplace(elapsed_ + length, std::move(lease));
  }

  void Finish(const Lease& lease) {
    scheduler_.Release(lease.place.agent, lease.attempt, Now());
    if (!lease.task) scheduler_.SetPreparation(lease.stage, lease.place.agent, Preparation::kReady);
    EndIfDrained(lease.stage);
  }

  void EndIfDrained(StageId stage) {
    if (!scheduler_.IsDrained(stage)) return;
    End(stage);
    StartParts();
  }

  void TimeOut(JobId job) {
    for (const Rehearsal::Part& part : script_.parts) {
      if (part.spec.job != job) continue;
      if (active_.contains(part.spec.id)) End(part.spec.id);
      ends_.try_emplace(part.spec.id, elapsed_);
      work_left_[part.spec.id] = absl::ZeroDuration();
    }
    std::erase_if(pending_, [&](const Rehearsal::Part* part) { return part->spec.job == job; });
    StartParts();
  }

  // What it still runs is stopped, such as prepares that it no longer needs.
  void End(StageId stage) {
    for (const Lease& lease : scheduler_.RemoveStage(stage)) {
      scheduler_.Release(lease.place.agent, lease.attempt, Now());
      std::erase_if(under_way_, [&](const auto& entry) { return entry.second.attempt == lease.attempt; });
    }
    active_.erase(stage);
    ends_[stage] = elapsed_;
  }

  DeviceFacts DeviceFor(const Selector& runner) const {
    for (const auto& [agent, devices] : script_.hosts) {
      const auto fits =
          std::ranges::find_if(devices, [&](const DeviceFacts& device) { return Matches(runner, device); });
      if (fits != devices.end()) return *fits;
    }
    return {};
  }

  size_t DevicesFor(const Selector& runner) const {
    size_t count = 0;
    for (const auto& [agent, devices] : script_.hosts) {
      count += std::ranges::count_if(devices, [&](const DeviceFacts& device) { return Matches(runner, device); });
    }
    return count;
  }

  // Stages of one architecture are taken to end together, and no sooner than each could by itself.
  void SpreadWhatIsLeft() {
    std::map<StageId, absl::Duration> last_lease;
    for (const auto& [end, lease] : under_way_) {
      work_left_[lease.stage] += WorkOf(end - elapsed_, lease.portion);
      last_lease[lease.stage] = end;
    }
    std::map<std::string, absl::Duration> work_by_arch;
    for (const Rehearsal::Part& part : script_.parts) work_by_arch[part.spec.arch] += work_left_[part.spec.id];
    std::map<std::string, size_t> devices_by_arch;
    for (const auto& [agent, devices] : script_.hosts) {
      for (const DeviceFacts& device : devices) ++devices_by_arch[device.facts.at("arch")];
    }
    for (const auto& [spec, tasks, after, preparations, reruns] : script_.parts) {
      const auto has_end = [&](StageId stage) { return ends_.contains(stage); };
      const size_t devices = has_end(spec.id) ? 0 : DevicesFor(spec.runner);
      if (devices == 0 || !std::ranges::all_of(after, has_end)) continue;
      absl::Duration start = elapsed_;
      for (const StageId other : after) start = std::max(start, ends_.at(other));
      ends_[spec.id] = std::max({last_lease[spec.id], start + work_left_[spec.id] / devices,
                                 elapsed_ + work_by_arch[spec.arch] / std::max(devices, devices_by_arch[spec.arch])});
    }
  }

  Rehearsal script_;
  size_t leases_ = 0;
  Scheduler scheduler_;
  absl::Duration elapsed_;
  std::vector<Rehearsal::Part*> pending_;
  std::map<StageId, JobId> active_;
  // By when they end.
  std::multimap<absl::Duration, Lease> under_way_;
  // Of the tasks that have not started.
  std::map<StageId, absl::Duration> work_left_;
  std::map<StageId, absl::Duration> starts_;
  std::map<StageId, absl::Duration> ends_;
};

}  // namespace

Timetable Play(Rehearsal rehearsal) { return Performance(std::move(rehearsal)).Play(); }

}  // namespace harrow::scheduler
