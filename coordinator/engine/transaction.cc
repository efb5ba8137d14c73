#include "coordinator/engine/transaction.h"

#include "coordinator/engine/agents.h"
#include "coordinator/engine/devices.h"
#include "coordinator/engine/jobs.h"
#include "coordinator/engine/live.h"
#include "coordinator/planning/placement.h"
#include "coordinator/store/agents.h"

namespace harrow::engine {

Transaction::Transaction(Live& live) : db(live.db), now(live.now), live_(live) {}

JobId Transaction::AdmitJob(planning::NewJob job) {
  job.record.submitted_at = now;
  planning::StoreJob(db, job, now);
  engine::AdmitJob(Change(), job.record);
  return job.record.id;
}

void Transaction::CancelJob(JobId job, const std::string& reason) { engine::CancelJob(Change(), job, reason); }

void Transaction::AdvanceAllJobs() { engine::AdvanceAllJobs(Change()); }

void Transaction::OnAgentRequest(const std::string& agent, const std::shared_ptr<AgentLink>& link,
                                 const v1::WorkRequest& request) {
  if (request.has_hello()) CheckHello(live_, agent, request.hello());
  engine::OnAgentRequest(Change(), agent, link, request);
}

void Transaction::OnStreamEnded(const std::string& agent, const AgentLink& link) {
  engine::OnStreamEnded(Change(), agent, link);
}

void Transaction::HideFromTasks(const std::string& folder) {
  v1::WorkResponse message;
  message.set_private_folder(folder);
  for (const auto& [agent, session] : live_.sessions) Change().Send(agent, message);
}

void Transaction::ReloadAgent(const std::string& agent) {
  const store::AgentRecord record = store::LoadAgent(db, agent);
  ApplyAgentRecord(Change(), record);
}

void Transaction::DisconnectAgent(const std::string& agent, const Error& reason) {
  engine::DisconnectAgent(Change(), agent, reason);
}

void Transaction::DismissAgent(const std::string& agent, const Error& reason) {
  engine::DismissAgent(Change(), agent, reason);
}

void Transaction::QuarantineDevice(const std::string& agent, const std::string& device, const std::string& reason) {
  Quarantine(Change(),
             {.agent = agent, .device = device, .state = v1::DEVICE_STATE_QUARANTINED, .reason = reason, .since = now});
}

void Transaction::RestoreDevice(const std::string& agent, const std::string& device) {
  Restore(Change(), {agent, device});
}

void Transaction::AssignWork() { engine::AssignWork(Change()); }

size_t Transaction::DemandFor(const v1::Pool& pool) const {
  const size_t devices = planning::DevicesOfEachAgent(pool);
  return live_.scheduler.DemandFor(planning::DeviceOf(pool), devices, planning::LifetimeOf(pool),
                                   devices * pool.max_agents() + 1);
}

bool Transaction::IsConnected(const std::string& agent) const { return live_.sessions.contains(agent); }

bool Transaction::HasWorked(const std::string& agent) const { return live_.scheduler.HasWorked(agent); }

void Transaction::AfterCommit(std::function<void()> effect) { live_.after_commit.push_back(std::move(effect)); }

Live& Transaction::Change() {
  has_changed_memory_ = true;
  return live_;
}

}  // namespace harrow::engine
