#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "coordinator/scheduler/host.h"
#include "coordinator/scheduler/turns.h"
#include "coordinator/scheduler/work.h"

namespace harrow::scheduler {

struct Stage {
  StageSpec spec;
  Claim* claim = nullptr;
  Backlog fresh;
  // Also the tasks that have left the backlog for a reservation. Any host that has room first may take one.
  std::deque<Rerun> reruns;
  // For those of them that have one: the agent of the reservation.
  std::map<TaskId, std::string> reserved_on;
  // What a rerun is taken to cost: the longest of the tasks that it came with.
  absl::Duration rerun_time;
  size_t running_tasks = 0;
  size_t paused_tasks = 0;
};

// Why an empty device takes none of a job's waiting tasks, although it is of the kind that they ask for.
struct Idleness {
  enum class Cause : std::uint8_t {
    kHostIsTaken,
    kAwaitsOpinion,
    kTooSmall,
    kHostCloses,
    kHostPrepares,
    kHostIsUnprepared,
    kPrepareFailed,
    kOnlyReruns,
    kNeedsMoreDevices,
  };
  Cause cause = Cause::kNeedsMoreDevices;
  JobId job = 0;
};

// A host that must stop takes a task only if it could run this many times as long as expected.
inline constexpr double kClosingMargin = 1.25;

// Decides which task goes to which device, and keeps the leases. It does no I/O and reads no clock.
//
// A free device goes to the job whose turn it is (see Turns). Within the job, reruns go first, then the runs that
// others wait for, then urgent tasks, then the longest of any stage. If that task needs more than is free, devices are
// reserved for it, and the next that will end in time fills the gap. What a lease costs does not depend on how many
// tasks wait.
class Scheduler {
 public:
  Scheduler(absl::Duration lease_timeout, absl::Duration ageing, std::function<AttemptId()> new_attempt_id);

  // With those of its tasks that have had no attempt. A stage that is drained can be added again, with its next tasks.
  void AddStage(StageSpec spec, std::vector<Waiting> tasks);
  void AddTask(StageId stage, const Waiting& task);
  // The task waits for the best kind of device that could run it: see Rerun.
  void EnqueueRerun(StageId stage, Rerun rerun);
  // The same, from the given time on. Until then its devices do other work.
  void EnqueueRerunAt(StageId stage, Rerun rerun, absl::Time time);
  // For a device that has just come free: the turn has it before all else. If it cannot, it waits like any rerun.
  void KeepDeviceFor(StageId stage, Rerun turn);
  // Takes the turns out of the queue that need this environment beside the stage's own.
  std::vector<TaskId> WithdrawTurns(StageId stage, const std::string& environment);
  // Whether no task of the stage waits or runs.
  bool IsDrained(StageId stage) const;
  // Returns the leases that this ends. Their devices stay taken until Release.
  std::vector<Lease> RemoveStage(StageId stage);

  // The first two are about the stage's own environment.
  void SetPreparation(StageId stage, const std::string& agent, Preparation preparation);
  Preparation PreparationOf(StageId stage, const std::string& agent) const;
  void SetPreparation(JobId job, const std::string& environment, const std::string& agent, Preparation preparation);
  Preparation PreparationOf(JobId job, const std::string& environment, const std::string& agent) const;
  // The host does not try to build the environment before this time.
  void PausePreparing(JobId job, const std::string& environment, const std::string& agent, absl::Time until);
  // Whether no host has the stage's environment or is building it, and it has failed on one or been given up on all.
  bool IsUnpreparable(StageId stage) const;
  void ForgetEnvironments(JobId job);

  // Standings and rest outlast the agent's connection.
  void SetStanding(const Place& place, Standing standing);
  void ClearStandings(const std::string& agent);
  // A resting agent gets no new work.
  void SetResting(const std::string& agent, bool is_resting);
  // In place of the agent's earlier ones. That overrides any standing but a quarantine.
  void SetOccupied(const std::string& agent, const std::vector<std::string>& devices);
  void SetDevices(const std::string& agent, std::vector<DeviceFacts> devices);
  // Whether a rerun of a task that last ran there waits or runs.
  bool HasOpinionComing(const Place& place) const;
  // Whether some device would do better for the rerun than the one where it last ran.
  bool HasSecondOpinion(StageId stage, const Rerun& rerun) const;
  // Whether hosts could run what is left of the stage, but none without a device that is quarantined.
  bool IsStranded(StageId stage) const;

  // From its connection until its next, the host gets no task that would run past this.
  void SetClosingTime(const std::string& agent, absl::Time closes_at);
  // For a host that had worked before it connected.
  void SetFirstTaskTime(const std::string& agent, absl::Time time);
  // Whether the process that is connected has had a task.
  bool HasWorked(const std::string& agent) const;
  // Counts up to `enough`: how many devices the tasks need that a new host with `count` of these could run within its
  // lifetime, and that no host is preparing for.
  size_t DemandFor(DeviceFacts device, size_t count, absl::Duration lifetime, size_t enough) const;

  bool IsOnline(const std::string& agent) const;
  // Whether the attempt still takes a device, with a lease or without.
  bool Holds(const std::string& agent, const AttemptId& attempt) const;
  // Whether the device is free, and no attempt has its host to itself.
  bool CanProbe(const Place& place) const;
  bool Fits(StageId stage, const Place& place) const;
  // That, and its host has the environment.
  bool CanRun(StageId stage, const Place& place) const;
  // The other devices for a probe of this size, from among the `eligible`. Absent if too few are free.
  std::optional<Names> PeersForProbe(StageId stage, const Place& place, const Size& size, const Names& eligible,
                                     absl::Time now) const;
  // Only if CanProbe. Gives the lease its id.
  Lease GrantProbe(Lease probe, absl::Time now);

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
  std::vector<Lease> Dispatch(absl::Time now);
  // For each agent where that has changed since the last call: by device, the task that it is reserved for. Those that
  // wait only for room beside others are left out, since they change with every task.
  std::map<std::string, std::map<std::string, TaskId>> TakeChangedReservations();
  // After a Dispatch.
  std::map<Place, Idleness> WhyIdle(absl::Time now) const;
  // Takes on a lease from before a restart. Its clock starts again.
  void Restore(Lease lease, absl::Time now);
  // Frees the attempt's devices. Returns its lease, unless that had already ended or is another agent's. Those that
  // stay on its card hold `excess_mib` beyond their shares, which is kept from others until the next leaves.
  std::optional<Lease> Release(const std::string& agent, const AttemptId& attempt, absl::Time now,
                               uint32_t excess_mib = 0);

 private:
  static constexpr absl::Duration kReconsiderAfter = absl::Seconds(1);

  using Preparations = std::map<std::string, Preparation>;
  // What a host must do before it can start a task: nothing, find the environment that it kept, or build one.
  enum class Effort : std::uint8_t { kNone, kReuse, kBuild };
  enum class Fitness : std::uint8_t { kBest, kSameHost, kDoubted, kSameDevice, kUnlike, kSuspect, kOut };
  // What wants devices: a task, or without one a prepare.
  struct Request {
    const Stage& stage;
    std::optional<TaskId> task;
    Size size;
    absl::Duration expected;
    const Rerun* rerun = nullptr;

    bool IsAlone() const { return rerun != nullptr && rerun->is_alone; }
  };
  // The best that a claim has for a device, apart from its reruns.
  struct Choice {
    // Whether other runs wait for it, whether it is urgent, its length and devices, and its place in the plan.
    std::tuple<bool, bool, absl::Duration, uint32_t, int, TaskId> urgency;
    Stage* stage = nullptr;
    // Absent for a prepare.
    std::optional<Waiting> task;
    Placement placement;
  };
  struct PausedRerun {
    StageId stage = 0;
    Rerun rerun;
  };

  // offers.cc
  void OfferAround(std::set<Place> places, absl::Time now, std::vector<Lease>& granted);
  std::optional<Lease> Offer(const Place& place, absl::Time now);
  std::optional<Lease> OfferTo(const Claim& claim, const Place& place, absl::Time now);
  std::optional<Lease> OfferReruns(Stage& stage, const Place& place, absl::Time now);
  void Consider(Stage& stage, const Place& place, absl::Time now, std::optional<Choice>& best);
  std::optional<Lease> Take(const Choice& choice, const Place& place, absl::Time now);
  bool HasWorkFor(const Stage& stage, const Place& place) const;

  // idleness.cc
  Idleness::Cause ObstacleTo(const Stage& stage, const Place& place, absl::Time now) const;

  // placement.cc
  std::optional<Placement> PlacementFor(const Request& request, const Place& place, absl::Time now) const;
  std::optional<Placement> PlacementToReserve(const Request& request, const Place& place,
                                              const std::vector<const DeviceFacts*>& candidates, absl::Time now) const;
  std::vector<const DeviceFacts*> Unreserved(const Request& request, const Host& host,
                                             std::vector<const DeviceFacts*> devices, absl::Time now,
                                             absl::FunctionRef<bool(const Reservation&)> is_no_obstacle) const;
  bool MayUse(const Request& request, const std::string& agent, const DeviceFacts& device) const;
  std::vector<const DeviceFacts*> CandidatesFor(const Request& request, const Place& place) const;
  Size SizeOn(const Place& place, const Size& size) const;
  void Seat(Lease& lease, const Size& size, const Placement& placement) const;
  bool CanHold(const Stage& stage, const Size& size, const std::string& agent, Standing worst) const;
  bool HasSoundHost(const Stage& stage, const Size& size) const;
  bool HasTaskFor(const Stage& stage, const std::string& agent, const Allowance& allowance) const;
  static bool AnyWaits(const Stage& stage, const Allowance& allowance, absl::FunctionRef<bool(const Size&)> has_size);

  // reservations.cc
  void Reserve(const Request& request, const Place& place, const Placement& placement, absl::Time now);
  std::optional<Lease> Redeem(const Place& place, absl::Time now);
  bool NeedsReservation(const Request& request) const;
  bool YieldsTo(const Reservation& reservation, const Request& request, absl::Time now) const;
  Allowance GapFor(const Stage& stage, const Place& place, absl::Time now) const;
  void ClearWayFor(const Lease& lease, absl::Time now);
  void CancelReservations(const std::string& agent, absl::FunctionRef<bool(const Reservation&)> is_over);
  void CancelReservations(const std::string& agent);
  void CancelReservationOf(Stage& stage, TaskId task);

  // reruns.cc
  void ResumeReruns(absl::Time now);
  Standing StandingOf(const std::string& agent, const std::string& device) const;
  bool IsOpen(const std::string& agent, const Host& host) const;
  Fitness FitnessFor(const Rerun& rerun, const std::string& agent, const DeviceFacts& device) const;
  bool HasFitterDevice(const Stage& stage, const Rerun& rerun, Fitness than) const;
  bool IsHeldForOpinion(const Place& place, int priority) const;
  bool IsAwaited(const Rerun& rerun) const;
  bool HasAwaitedRerun(const Stage& stage) const;
  std::optional<Lease> OfferRerun(Stage& stage, size_t position, const Place& place, absl::Time now);
  Lease RerunLease(const Stage& stage, const Rerun& rerun, const std::string& agent, const Placement& placement) const;

  // pairs.cc
  std::vector<Lease> GrantKeptDevices(absl::Time now);
  bool CanKeepDevices(const Stage& stage, const Rerun& turn, absl::Time now) const;
  Preparation PreparationOf(const Stage& stage, const std::optional<OldSide>& old_side, const std::string& agent) const;
  bool SuitsTurn(const Stage& stage, const Rerun& rerun, const std::string& agent) const;
  bool MustWaitForOldSide(const Stage& stage, const std::optional<OldSide>& old_side, const std::string& agent,
                          absl::Time now);
  static Lease OldSidePrepareLease(const Stage& stage, const std::optional<OldSide>& old_side, const Place& place);

  // environments.cc
  const Preparations& PreparationsOf(JobId job, const std::string& environment) const;
  const Preparations& PreparationsOf(const Stage& stage) const;
  void SetPreparation(const Lease& prepare, Preparation preparation);
  bool IsPreparingPaused(JobId job, const std::string& environment, const std::string& agent, absl::Time now);
  size_t FittingDevices(const Stage& stage, const std::string& agent) const;
  size_t DevicesPreparing(const Stage& stage) const;
  bool NeedsAnotherHost(const Stage& stage) const;
  bool IsSoonerOnOtherHosts(const Stage& stage, absl::Time now) const;
  absl::Duration TimeUntilFree(const Stage& stage, const Host& host, const DeviceFacts& device, absl::Time now) const;
  bool ShouldPrepare(const Stage& stage, const std::string& agent, absl::Time now);
  Effort EffortOf(const Lease& lease) const;
  static Lease PrepareLease(const Stage& stage, const Place& place);

  // closing.cc
  Allowance AllowanceOf(const Stage& stage, const std::string& agent, absl::Time now) const;

  bool MayHaveRoom(const Place& place) const;
  Lease Grant(Lease lease, absl::Time now);
  Lease End(const AttemptId& attempt);
  std::vector<Lease> LeasesOf(const std::string& agent) const;

  absl::Duration lease_timeout_;
  std::function<AttemptId()> new_attempt_id_;
  std::unordered_map<StageId, Stage> stages_;
  Turns turns_;
  std::map<JobId, std::map<std::string, Preparations>> environments_;
  // By job, and then by environment and agent.
  std::map<JobId, std::map<std::pair<std::string, std::string>, absl::Time>> paused_prepares_;
  std::multimap<absl::Time, PausedRerun> paused_reruns_;
  // Only until the next Dispatch.
  std::vector<PausedRerun> kept_devices_;
  std::map<std::string, Host> hosts_;
  std::unordered_map<AttemptId, Lease> leases_;
  // Only those that are not trusted.
  std::map<Place, Standing> standings_;
  std::set<Place> occupied_;
  std::set<std::string> resting_;
  std::set<std::string> changed_reservations_;
  // Of the leases: the hosts of those that are alone, and each one's `after`.
  std::set<std::string> taken_whole_;
  std::multiset<Place> opinions_under_way_;

  // Devices that have gained room since the last Dispatch, and those that it had nothing for.
  std::set<Place> freed_;
  std::set<Place> idle_;
  bool idle_may_have_work_ = false;
  // When to ask again whether a host that was spared a prepare should have one, or a gap has grown.
  absl::Time reconsider_at_ = absl::InfiniteFuture();
};

}  // namespace harrow::scheduler
