#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "common/ids.h"
#include "coordinator/scheduler/selector.h"

namespace harrow::scheduler {

struct Place {
  std::string agent;
  std::string device;

  auto operator<=>(const Place&) const = default;
};

struct StageSpec {
  StageId id = 0;
  JobId job = 0;
  int priority = 0;
  // Other runs wait for this one.
  bool is_needed = false;
  Selector runner;
  // What a host must prepare before it takes a task; empty for nothing. Stages of one job can share it.
  std::string environment;
};

struct Lease {
  AttemptId attempt;
  StageId stage = 0;
  // Absent when the attempt prepares the stage's environment.
  std::optional<TaskId> task;
  Place place;
};

// A second opinion comes from another device like the last one, or else from the same, or else from any. After a fault
// of the farm's, any other device will do, and one on another host is best.
struct Rerun {
  TaskId task = 0;
  Place last;
  // Absent after a fault of the farm's.
  std::optional<DeviceFacts> like;
};

// Where a host stands with one environment of one job. kFailed is the build's fault, and kGivenUp the host's.
enum class Preparation : std::uint8_t { kNone, kUnderWay, kReady, kFailed, kGivenUp };

// Decides which task goes to which device, and keeps the leases. It does no I/O and reads no clock.
//
// A free device takes from the first stage that it can serve. Stages are ordered by priority, then by the age of their
// job, then those that others wait for. Within a stage, reruns go first. A waiting task costs one id, and what a lease
// costs does not depend on how many wait.
class Scheduler {
 public:
  Scheduler(absl::Duration lease_timeout, std::function<AttemptId()> new_attempt_id);

  void AddStage(StageSpec spec);
  void Enqueue(StageId stage, TaskId task);
  // The task waits for the best kind of device that could run it: see Rerun.
  void EnqueueRerun(StageId stage, Rerun rerun);
  // Whether no task of the stage waits or runs.
  bool IsDrained(StageId stage) const;
  // Returns the leases that this ends. Their devices stay taken until Release.
  std::vector<Lease> RemoveStage(StageId stage);

  void SetPreparation(StageId stage, const std::string& agent, Preparation preparation);
  Preparation PreparationOf(StageId stage, const std::string& agent) const;
  // Whether no host has the stage's environment or is building it, and it has failed on one or been given up on all.
  bool IsUnpreparable(StageId stage) const;
  void ForgetEnvironments(JobId job);

  struct Differences {
    // The agent should hold these and does not.
    std::vector<Lease> absent;
    // It holds these and should not.
    std::vector<AttemptId> ended;
  };
  // `held` pairs each attempt that the agent holds with a device that it takes.
  Differences Connect(const std::string& agent, std::vector<DeviceFacts> devices,
                      const std::set<std::pair<AttemptId, std::string>>& held, absl::Time now);
  // The agent gets no more work. Its leases last until they expire.
  void Disconnect(const std::string& agent);
  void Renew(const std::string& agent, absl::Time now);
  void RenewAll(absl::Time now);
  // Starts the clock on an agent that has not been heard from since a restart.
  void Expect(const std::string& agent, absl::Time now);

  struct Expiry {
    std::string agent;
    std::vector<Lease> leases;
  };
  // Forgets the agents that have been silent for the lease timeout, and ends their leases.
  std::vector<Expiry> Expire(absl::Time now);

  // Gives work to every free device that can have some.
  std::vector<Lease> Dispatch();
  // Takes on a lease from before a restart. Its clock starts again.
  void Restore(const Lease& lease, absl::Time now);
  // Frees the attempt's devices. Returns its lease, unless that had already ended or is another agent's.
  std::optional<Lease> Release(const std::string& agent, const AttemptId& attempt);

 private:
  struct Stage {
    StageSpec spec;
    std::deque<TaskId> fresh;
    std::deque<Rerun> reruns;
    size_t running_tasks = 0;
  };
  struct Host {
    bool online = false;
    absl::Time last_heard;
    std::map<std::string, DeviceFacts> devices;
    // Attempts and the devices that they take, whether or not their leases still run.
    std::set<std::pair<AttemptId, std::string>> taken;
  };
  using Preparations = std::map<std::string, Preparation>;
  enum class Pass : std::uint8_t { kTasksOnly, kTasksAndPrepares };

  const Preparations& PreparationsOf(const Stage& stage) const;
  static size_t FittingDevices(const Stage& stage, const Host& host);
  bool IsFree(const Place& place) const;
  bool MayRerunOn(const Stage& stage, const Rerun& rerun, const Place& place) const;
  bool NeedsAnotherHost(const Stage& stage) const;
  std::optional<Lease> Offer(const Place& place, Pass pass);
  Lease Grant(const Lease& lease);
  Lease End(const AttemptId& attempt);
  std::vector<Lease> LeasesOf(const std::string& agent) const;

  absl::Duration lease_timeout_;
  std::function<AttemptId()> new_attempt_id_;
  std::unordered_map<StageId, Stage> stages_;
  std::vector<Stage*> order_;
  std::map<JobId, std::map<std::string, Preparations>> environments_;
  std::map<std::string, Host> hosts_;
  std::unordered_map<AttemptId, Lease> leases_;
  // Devices that have come free since the last Dispatch, and those that it had nothing for.
  std::set<Place> freed_;
  std::set<Place> idle_;
  bool idle_may_have_work_ = false;
};

}  // namespace harrow::scheduler
