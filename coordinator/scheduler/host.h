#pragma once

#include <absl/time/time.h>

#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "coordinator/scheduler/work.h"

// What is taken and promised of one host's devices, and so when and where a task could start there.
namespace harrow::scheduler {

// An attempt on one of its devices, whether or not its lease still runs.
struct Tenant {
  AttemptId attempt;
  std::string device;
  std::optional<Share> share;
  absl::Time started_at;
  absl::Duration expected = kUnknownTime;
};

// Devices that are kept for a task which does not fit yet. Meanwhile they take only what will end in time.
struct Reservation {
  StageId stage = 0;
  // Absent for a prepare.
  std::optional<TaskId> task;
  Size size;
  Names devices;
  // The one of them through which the task is offered in the end.
  std::string first;
  absl::Time made_at;
  // When the attempts that were there then should have left. Later ones do not put it off, or those that run late could
  // keep the gap open for ever.
  absl::Time due;
  // It is for the whole host, and gives way to nothing.
  bool is_alone = false;
  int64_t portion = 0;

  Allowance Gap(absl::Time now) const {
    return {.longest = due == absl::InfiniteFuture() ? -kUnknownTime : due - now, .admits_unknown = false};
  }
};

struct Placement {
  Names devices;
  // Until all have room.
  absl::Duration wait;

  bool IsNow() const { return wait == absl::ZeroDuration(); }
};

struct Host {
  bool online = false;
  absl::Time last_heard;
  absl::Time closes_at = absl::InfiniteFuture();
  std::optional<absl::Time> first_task_at;
  std::map<std::string, DeviceFacts> devices;
  std::vector<Tenant> tenants;
  // No two have a device in common.
  std::vector<Reservation> reservations;
  // By card: what its tenants were seen to hold beyond their shares, when one last left.
  std::map<std::string, uint32_t> excess_mib;

  bool IsEmpty(const std::string& device) const;
  // Whether a tenant has the device to itself.
  bool IsTaken(const std::string& device) const;
  const Reservation* ReservationOf(const std::string& device) const;

  // Until the device has room for such a task, by its tenants' estimates. Zero only if it has room now.
  absl::Duration WaitFor(const Size& size, const DeviceFacts& device, absl::Time now,
                         absl::Time started_by = absl::InfiniteFuture()) const;
  absl::Duration WaitFor(const Reservation& reservation, absl::Time now,
                         absl::Time started_by = absl::InfiniteFuture()) const;
  // As many of the candidates as the task needs: those that have room soonest, and of those the best linked.
  std::optional<Placement> Choose(std::span<const DeviceFacts* const> candidates, const Size& size,
                                  absl::Time now) const;
};

}  // namespace harrow::scheduler
