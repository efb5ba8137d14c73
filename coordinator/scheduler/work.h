#pragma once

#include <absl/time/time.h>

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/scheduler/backlog.h"
#include "coordinator/scheduler/selector.h"

// What the scheduler is given, and what it gives out.
namespace harrow::scheduler {

struct Place {
  std::string agent;
  std::string device;

  auto operator<=>(const Place&) const = default;
};

inline std::vector<Place> PlacesOf(const Place& first, const Names& peers) {
  std::vector<Place> places = {first};
  for (const std::string& peer : peers) places.push_back({first.agent, peer});
  return places;
}

// Another stage's code, which a task is measured in turns with. A host needs its environment too.
struct OldSide {
  StageId stage = 0;
  std::string environment;
};

struct StageSpec {
  StageId id = 0;
  JobId job = 0;
  int priority = 0;
  // Other runs wait for this one.
  bool is_needed = false;
  // Jobs share the devices of each architecture by themselves.
  std::string arch;
  Selector runner;
  // What a host must prepare before it takes a task; empty for nothing. Stages of one job can share it.
  std::string environment;
  // The hosts that had the environment for an earlier job, and how long the others will take to build it.
  std::set<std::string> warm_hosts;
  absl::Duration prepare_time = kUnknownTime;
  // No attempt of a task takes longer.
  absl::Duration timeout = absl::InfiniteDuration();
  // If every task has one.
  std::optional<OldSide> old_side;
  // How many it is likely to have once they are discovered. Hosts prepare for those meanwhile.
  size_t tasks_to_come = 0;

  absl::Duration PrepareTimeOn(const std::string& agent) const {
    return warm_hosts.contains(agent) ? absl::ZeroDuration() : prepare_time;
  }
};

enum class Purpose : std::uint8_t {
  kTask,
  kPrepare,
  // Repeats a task that already has its result, for a second opinion on the device where it failed.
  kControl,
  // Runs a task as its old side has it.
  kOldSide,
  // These two test the device itself: a suspect one, and a quarantined one, for which no stage waits.
  kProbe,
  kRetrial,
};

struct Lease {
  AttemptId attempt;
  // 0 for a probe that concerns no job.
  StageId stage = 0;
  // Absent for a prepare, and for a probe with the agent's own command.
  std::optional<TaskId> task;
  Place place;
  Purpose purpose = Purpose::kTask;
  // Nothing else runs on its host meanwhile.
  bool is_alone = false;
  // The other devices on which the task ran last.
  std::vector<Place> after;
  absl::Duration expected = kUnknownTime;
  absl::Time granted_at;
  // If that is what it runs or prepares.
  std::optional<OldSide> old_side;
  // It kept the device from the task's last turn.
  bool follows = false;
  // Its other devices, on the same host.
  Names peers;
  // A probe whose other devices are not known to be sound. It can clear them all, but single none out.
  bool is_joint = false;
  // What it holds of its device, if others may join it there.
  std::optional<Share> share;
  // What it counts for when jobs are compared, in thousandths of a device.
  int64_t portion = kWholeDevice;

  std::vector<Place> Places() const { return PlacesOf(place, peers); }
};

enum class Standing : std::uint8_t {
  kTrusted,
  // It takes others' reruns only if no trusted device could.
  kDoubted,
  // That, and nothing else while another device has or could take one of its own.
  kAwaitingOpinion,
  // It takes only what no other device could.
  kSuspect,
  // Another program has it for now.
  kOccupied,
  kQuarantined,
};

// A second opinion comes from another device like the last one, or else from the same, or else from any. After a fault
// of the farm's, any other device will do, and one on another host is best.
struct Rerun {
  TaskId task = 0;
  // Empty if no attempt of it counts so far. It then takes any device, as one from the backlog would.
  Place last;
  // Absent after a fault of the farm's.
  std::optional<DeviceFacts> like;
  // The whole host went down, so its other devices are no better than the last.
  bool was_lost = false;
  bool is_control = false;
  // A host runs dry for it.
  bool is_alone = false;
  absl::Duration expected = kUnknownTime;
  // Makes it a turn of a pair, for which the last device is the best.
  std::optional<OldSide> old_side;
  bool is_old_turn = false;
  Names last_peers;
  // Those of its last devices that it has had in every failure.
  Names implicated;
  Size size;

  bool IsFirst() const { return last.agent.empty(); }
  bool RanOn(const std::string& agent, const std::string& device) const {
    return agent == last.agent && (device == last.device || std::ranges::count(last_peers, device) > 0);
  }
  // Those of its last devices that another attempt does not have too.
  std::vector<Place> LastPlacesApartFrom(const Lease& next) const {
    std::vector<Place> places = IsFirst() ? std::vector<Place>() : PlacesOf(last, last_peers);
    for (const Place& again : next.Places()) std::erase(places, again);
    return places;
  }
};

// Where a host stands with one environment of one job. kFailed is the build's fault, and kGivenUp the host's.
enum class Preparation : std::uint8_t { kNone, kUnderWay, kReady, kFailed, kGivenUp };

}  // namespace harrow::scheduler
