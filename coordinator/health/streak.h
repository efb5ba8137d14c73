#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "common/model/ids.h"
#include "harrow/v1/agent.pb.h"

// Whether a device's failures are its own or the models'.
namespace harrow::health {

// What an attempt says about its device. Any case that passed shows it to be alive.
enum class Sign : std::uint8_t { kNone, kAlive, kFailure };
Sign SignOf(const v1::Report& report);

// One device's unexpected failures since it last passed anything.
struct Streak {
  static constexpr size_t kFailuresToProbe = 3;

  size_t length = 0;
  // The latest of those tasks that have not failed on another device too.
  std::vector<TaskId> unexplained;
  // One of them that has passed on another device.
  std::optional<TaskId> witness;
  // With this many unexplained failures, the device waits for a second opinion. It doubles each time that the models
  // turn out to be at fault, so that a broken build costs few second opinions.
  size_t wait_after = kFailuresToProbe;

  // `is_explained` if the task had already failed on another device.
  void AddFailure(TaskId task, bool is_explained);
  // How a task went on another device. Returns whether it was one of these failures.
  bool AddOpinion(TaskId task, bool has_passed);

  // Its own opinion of another device's failure is worth little.
  bool IsDoubted() const { return length >= 2; }
  // It should wait for a second opinion, lest a dead card drain the queue.
  bool IsOverdue() const { return unexplained.size() >= wait_after; }
  // If it should be probed: the task that failed here and passed elsewhere.
  std::optional<TaskId> GroundsForProbe() const {
    return unexplained.size() >= kFailuresToProbe ? witness : std::nullopt;
  }
};

}  // namespace harrow::health
