#pragma once

#include <fmt/core.h>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {

inline constexpr absl::Duration kLeaseTimeout = absl::Minutes(2);
inline constexpr absl::Duration kAgeing = absl::Minutes(5);

inline DeviceFacts Card(const std::string& id, const std::string& vendor = "amd", const std::string& arch = "gfx942") {
  return {.id = id, .facts = {{"vendor", vendor}, {"arch", arch}}};
}

inline std::vector<DeviceFacts> Cards(int count) {
  std::vector<DeviceFacts> cards;
  cards.reserve(count);
  for (int card = 0; card < count; ++card) cards.push_back(Card(std::to_string(card)));
  return cards;
}

// Tasks numbered from `first`, that are expected to take so many minutes.
inline std::vector<Waiting> Lasting(TaskId first, const std::vector<int>& minutes) {
  std::vector<Waiting> tasks;
  tasks.reserve(minutes.size());
  for (const int length : minutes) tasks.push_back({first++, absl::Minutes(length)});
  return tasks;
}

// A scheduler and its clock. Attempts are numbered from 1 as they are leased.
struct Lab {
  void Add(const StageSpec& spec, const std::vector<TaskId>& never_seen) {
    std::vector<Waiting> tasks;
    tasks.reserve(never_seen.size());
    for (const TaskId task : never_seen) tasks.push_back({.task = task});
    scheduler.AddStage(spec, tasks);
  }

  // Each as "agent/device:task", with "prepare" for a task's number where it is one.
  Names Dispatch() {
    Names leases;
    for (const Lease& lease : scheduler.Dispatch(now)) {
      leases.push_back(fmt::format("{}/{}:{}", lease.place.agent, lease.place.device,
                                   lease.task ? std::to_string(*lease.task) : "prepare"));
      running[lease.place.agent + '/' + lease.place.device] = lease;
    }
    return leases;
  }

  // Ends what runs on "agent/device", and dispatches. A prepare passes.
  Names Finish(const std::string& place) {
    const Lease lease = running.at(place);
    scheduler.Release(lease.place.agent, lease.attempt, now);
    if (!lease.task) scheduler.SetPreparation(lease.stage, lease.place.agent, Preparation::kReady);
    return Dispatch();
  }

  absl::Time now = absl::UnixEpoch();
  int attempts = 0;
  std::map<std::string, Lease> running;
  Scheduler scheduler{kLeaseTimeout, kAgeing, [this] { return std::to_string(++attempts); }};
};

}  // namespace harrow::scheduler
