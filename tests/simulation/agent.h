#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>

#include "common/model/ids.h"
#include "tests/simulation/connection.h"
#include "tests/simulation/referee.h"

namespace harrow::simulation {

// A host and its agent, which does what agent.proto says, and is started again whenever it ends.
class Agent {
 public:
  // Returns null if nobody listens.
  using Dial = std::function<std::shared_ptr<Connection>(const Route&, Connection::End<v1::WorkResponse>)>;

  Agent(World& world, const HostPlan& plan, Referee& referee, Dial dial);

  void Start();
  void Suffer(Blow blow);
  // Whether it holds nothing.
  bool IsIdle() const { return spool_.empty(); }

 private:
  struct Entry {
    v1::Assignment assignment;
    // Absent while its process runs.
    std::optional<v1::Report> report;
    // Acknowledged, and not yet removed from the disk.
    bool is_forgotten = false;
    bool was_sent = false;
    bool was_shared = false;
    bool is_crowded_out = false;
  };

  const std::string& name() const { return plan_.name; }

  bool IsDead(const std::string& card) const {
    return card == plan_.dead_card && world_.now() < plan_.card_recovers_at;
  }

  void Connect();
  v1::WorkRequest Greeting() const;
  v1::Condition Condition() const;
  void Send(const v1::WorkRequest& request);
  void SendReport(Entry& entry);
  void KeepBeating(const std::shared_ptr<Connection>& connection, absl::Duration interval);
  void OnResponse(const v1::WorkResponse& response);
  void OnAcknowledgement(const AttemptId& attempt);
  void OnStreamEnded(const Error& reason);

  void Begin(const v1::Assignment& assignment);
  bool HasDeadCard(const v1::Assignment& assignment) const;
  void MeetNeighbours(Entry& newcomer);
  v1::Footprint FootprintOf(const Entry& entry) const;
  v1::Report Execute(const v1::Assignment& assignment);
  void StopProcess(const AttemptId& attempt);
  void Finish(const AttemptId& attempt, v1::Report report);

  void Partition();
  void RaiseAlarm();
  void FillDisk();
  void Leave();
  void Die();
  void LosePower();
  // The action does nothing if the agent has died in between.
  void Later(absl::Duration delay, std::function<void()> action);

  World& world_;
  const HostPlan& plan_;
  Referee& referee_;
  Dial dial_;
  Route route_;

  // On the disk.
  std::map<AttemptId, Entry> spool_;
  std::set<std::string> environments_;
  bool is_disk_full_ = false;

  // In the process. The instance is empty while there is none.
  std::string instance_;
  std::shared_ptr<Connection> connection_;
  bool is_leaving_ = false;
};

}  // namespace harrow::simulation
