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

enum class Purpose : std::uint8_t {
  kTask,
  kPrepare,
  // Repeats a task that already has its result, for a second opinion on the device where it failed.
  kControl,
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
  // The other device on which the task ran last.
  std::optional<Place> after;
};

enum class Standing : std::uint8_t {
  kTrusted,
  // It takes others' reruns only if no trusted device could.
  kDoubted,
  // That, and nothing else while another device has or could take one of its own.
  kAwaitingOpinion,
  // It takes only what no other device could.
  kSuspect,
  kQuarantined,
};

// A second opinion comes from another device like the last one, or else from the same, or else from any. After a fault
// of the farm's, any other device will do, and one on another host is best.
struct Rerun {
  TaskId task = 0;
  Place last;
  // Absent after a fault of the farm's.
  std::optional<DeviceFacts> like;
  bool is_control = false;
  // A host runs dry for it.
  bool is_alone = false;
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

  // These two outlast the agent's connection.
  void SetStanding(const Place& place, Standing standing);
  // A resting agent gets no new work.
  void SetResting(const std::string& agent, bool is_resting);
  void SetDevices(const std::string& agent, std::vector<DeviceFacts> devices);
  // Whether a rerun of a task that last ran there waits or runs.
  bool HasOpinionComing(const Place& place) const;
  // Whether some device would do better for the rerun than the one where it last ran.
  bool HasSecondOpinion(StageId stage, const Rerun& rerun) const;
  // Whether devices fit the stage, and all are quarantined.
  bool IsStranded(StageId stage) const;

  bool IsFree(const Place& place) const;
  // Whether the device fits the stage, and its host has the environment.
  bool CanRun(StageId stage, const Place& place) const;
  // The device must be free. Gives the lease its id.
  Lease GrantProbe(Lease probe);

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
  // The same for one agent, at once.
  std::vector<Lease> Forget(const std::string& agent);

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
  enum class Fitness : std::uint8_t { kBest, kSameHost, kDoubted, kSameDevice, kUnlike, kSuspect, kOut };
  // A rerun that waits for one host to run dry.
  struct Reservation {
    StageId stage = 0;
    std::string device;
    Rerun rerun;
  };

  const Preparations& PreparationsOf(const Stage& stage) const;
  size_t FittingDevices(const Stage& stage, const std::string& agent) const;
  Standing StandingOf(const std::string& agent, const std::string& device) const;
  bool IsOpen(const std::string& agent, const Host& host) const;
  Fitness FitnessFor(const Rerun& rerun, const std::string& agent, const DeviceFacts& device) const;
  bool HasFitterDevice(const Stage& stage, const Rerun& rerun, Fitness than) const;
  bool HasSoundDevice(const Stage& stage) const;
  bool HasOpinionQueued(const Stage& stage, const Place& place) const;
  bool HasWorkFor(const Stage& stage, const DeviceFacts& device, Standing standing) const;
  bool NeedsAnotherHost(const Stage& stage) const;
  std::optional<Lease> Offer(const Place& place, Pass pass);
  std::optional<Lease> OfferRerun(Stage& stage, const Place& place);
  std::optional<Lease> OfferReserved(const Place& place);
  void CancelReservation(const std::string& agent);
  Lease RerunLease(StageId stage, const Rerun& rerun, const Place& place);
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
  // Only those that are not trusted.
  std::map<Place, Standing> standings_;
  std::set<std::string> resting_;
  std::map<std::string, Reservation> reservations_;
  // Of the leases: the hosts of those that are alone, and each one's `after`.
  std::set<std::string> taken_whole_;
  std::multiset<Place> opinions_under_way_;

  // Devices that have come free since the last Dispatch, and those that it had nothing for.
  std::set<Place> freed_;
  std::set<Place> idle_;
  bool idle_may_have_work_ = false;
};

}  // namespace harrow::scheduler
