#pragma once

#include <map>
#include <set>
#include <stdexcept>
#include <string>
#include <vector>

#include "harrow/v1/agent.pb.h"
#include "tests/simulation/ledger.h"
#include "tests/simulation/scenario.h"

namespace harrow::simulation {

// Its message starts with the rule that was broken.
class Violation : public std::logic_error {
  using std::logic_error::logic_error;
};

// Sees what happens on the hosts, and each commit, and throws a Violation as soon as a rule is broken. It never looks
// at the coordinator's memory.
class Referee {
 public:
  Referee(World& world, const Scenario& scenario, store::Database& db);

  void OnProcessStart(const std::string& agent, const v1::Assignment& assignment);
  void OnProcessEnd(const AttemptId& attempt);
  void OnAcknowledged(const AttemptId& attempt) const;

  void OnCoordinatorStart();
  void OnSubmitted(JobId id, const JobPlan& job);
  // A request from a stream that the coordinator has not closed.
  void OnHeard(const std::string& agent, const v1::WorkRequest& request);
  // After a commit that changed something.
  void OnCommit();
  // After a commit in which leases had their chance to expire.
  void OnTick() const;

  // Of those that have been submitted.
  size_t EndedJobs(const JobPlan* like) const;
  // Whether so many jobs, and every attempt, have ended.
  bool IsAllSettled(size_t jobs) const;
  void CheckEnding() const;

 private:
  // With the MiB of each one's share, if it has one.
  using Tenants = std::map<AttemptId, std::optional<uint32_t>>;

  static void Admit(const Place& card, const AttemptId& attempt, std::optional<uint32_t> share_mib, Tenants& tenants);
  bool HasDeadCard(const Ledger::Attempt& attempt) const;
  void CheckVerdict(TaskId id, const Ledger::Task& task) const;
  void CheckAttempts(const Ledger& next) const;
  void CheckWhyItEnded(const AttemptId& id, const Ledger::Attempt& attempt, const Ledger& next) const;
  void CheckTasks(const Ledger& next) const;
  void CheckBlame(const Ledger& next) const;
  void CheckResult(TaskId id, const Ledger::Task& task) const;
  absl::Duration SilenceOf(const std::string& agent) const;
  bool IsDead(const Place& card) const;

  World& world_;
  const Scenario& scenario_;
  store::Database& db_;
  // As of the last commit.
  Ledger ledger_;
  std::map<JobId, const JobPlan*> jobs_;

  std::map<Place, Tenants> processes_;
  std::set<AttemptId> ever_started_;

  absl::Time coordinator_started_;
  bool is_recovering_ = false;
  std::map<std::string, absl::Time> last_heard_;
  // Hellos and reports since the last commit, with their agents.
  std::vector<std::pair<std::string, v1::WorkRequest>> heard_;
};

}  // namespace harrow::simulation
