#pragma once

#include <functional>
#include <memory>
#include <string>

#include "coordinator/engine/agent_link.h"
#include "coordinator/planning/new_job.h"
#include "harrow/v1/pool.pb.h"

namespace harrow::engine {

struct Live;

// What one event may do on the engine's thread: write to the database, and steer the jobs and agents in memory.
//
// An event that throws is undone and refused, and the others in its batch go on. Memory cannot be rolled back, so an
// event does its checking first: a throw after it has changed memory makes the engine start again from the database.
class Transaction {
 public:
  explicit Transaction(Live& live);

  store::Database& db;
  const absl::Time now;

  // Stores the job and starts what can start. Returns its id.
  JobId AdmitJob(planning::NewJob job);
  void CancelJob(JobId job, const std::string& reason);
  // After a change that may let a waiting run start or end.
  void AdvanceAllJobs();

  // One request from an agent's stream, and its end. Those of a stream that has been replaced are ignored.
  void OnAgentRequest(const std::string& agent, const std::shared_ptr<AgentLink>& link, const v1::WorkRequest& request);
  void OnStreamEnded(const std::string& agent, const AgentLink& link);

  // After a change to its stored labels or drain reason. Throws NotFound.
  void ReloadAgent(const std::string& agent);
  // Ends the agent's stream, if it has one. Its leases last until they expire.
  void DisconnectAgent(const std::string& agent, const Error& reason);
  // Forgets an agent, its tokens and its devices, and ends its stream and its leases.
  void DismissAgent(const std::string& agent, const Error& reason);

  // For a backup that has just been made.
  void HideFromTasks(const std::string& folder);

  // Until RestoreDevice: no probe lifts it.
  void QuarantineDevice(const std::string& agent, const std::string& device, const std::string& reason);
  void RestoreDevice(const std::string& agent, const std::string& device);

  // Now, and not only at the end of the batch.
  void AssignWork();
  // How many devices the waiting tasks need that a new agent of this pool could run, up to all that it may have.
  size_t DemandFor(const v1::Pool& pool) const;
  bool IsConnected(const std::string& agent) const;
  // Whether the agent's present process has had a task.
  bool HasWorked(const std::string& agent) const;

  // It must not block.
  void AfterCommit(std::function<void()> effect);

  bool has_changed_memory() const { return has_changed_memory_; }

 private:
  Live& Change();

  Live& live_;
  bool has_changed_memory_ = false;
};

}  // namespace harrow::engine
