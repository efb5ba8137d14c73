#include "coordinator/query/agents.h"

#include <map>

#include "common/base/times.h"
#include "common/model/devices.h"
#include "coordinator/query/filters.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/devices.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/results.h"
#include "coordinator/store/sql/page.h"
#include "coordinator/store/tasks.h"

namespace harrow::query {
namespace {

// By agent and device.
using Occupancy = std::map<std::pair<std::string, std::string>, std::vector<v1::Attempt>>;

Occupancy OccupancyNow(store::Database& db) {
  Occupancy occupancy;
  for (const JobId job : store::UnfinishedJobs(db)) {
    for (const v1::Attempt& attempt : store::RunningAttempts(db, job)) {
      occupancy[{attempt.agent(), attempt.device().id()}].push_back(attempt);
      for (const v1::Device& peer : attempt.peers()) occupancy[{attempt.agent(), peer.id()}].push_back(attempt);
    }
  }
  return occupancy;
}

v1::AgentState StateOf(const store::AgentRecord& agent) {
  if (!agent.online) return v1::AGENT_STATE_OFFLINE;
  if (!agent.drain_reason.empty()) return v1::AGENT_STATE_DRAINING;
  return agent.pause_reason.empty() ? v1::AGENT_STATE_ONLINE : v1::AGENT_STATE_PAUSED;
}

v1::Agent DescribeAgent(store::Database& db, const store::AgentRecord& record, const Occupancy& occupancy) {
  v1::Agent agent;
  agent.set_name(record.name);
  agent.set_state(StateOf(record));
  agent.set_reason(record.drain_reason.empty() && record.online ? record.pause_reason : record.drain_reason);
  agent.set_version(record.hello.version());
  *agent.mutable_labels() = record.hello.labels();
  *agent.mutable_since() = ToProto(record.since);
  for (const v1::Device& device : record.hello.devices()) {
    v1::Agent::DeviceStatus& status = *agent.add_devices();
    *status.mutable_device() = AsListed(device);
    const auto occupant = occupancy.find({record.name, device.id()});
    status.set_state(occupant == occupancy.end() ? v1::DEVICE_STATE_IDLE : v1::DEVICE_STATE_BUSY);
    if (record.online && occupant == occupancy.end() && record.idle_reasons.contains(device.id())) {
      status.set_reason(record.idle_reasons.at(device.id()));
    }
    if (record.online && occupant == occupancy.end() && record.reservations.contains(device.id())) {
      const TaskId task = record.reservations.at(device.id());
      status.set_state(v1::DEVICE_STATE_RESERVED);
      status.set_reason(fmt::format("for {} of job {}", store::LoadTask(db, task).model, store::JobOf(db, task)));
    }
    if (record.online && record.occupied_devices.contains(device.id())) {
      status.set_state(v1::DEVICE_STATE_OCCUPIED);
      status.set_reason(record.occupied_devices.at(device.id()));
    }
    if (occupant == occupancy.end()) continue;
    status.mutable_attempts()->Add(occupant->second.begin(), occupant->second.end());
    *status.mutable_attempt() = status.attempts(0);
    status.set_job_id(status.attempt().job_id());
  }
  return agent;
}

void AddHealth(const std::vector<store::UnhealthyDevice>& unhealthy, v1::Agent& agent) {
  for (const store::UnhealthyDevice& device : unhealthy) {
    for (v1::Agent::DeviceStatus& status : *agent.mutable_devices()) {
      if (device.agent != agent.name() || device.device != status.device().id()) continue;
      status.set_state(device.state);
      status.set_reason(device.reason);
      *status.mutable_since() = ToProto(device.since);
    }
  }
}

}  // namespace

v1::ListAgentsResponse ListAgents(store::Database& db, const v1::ListAgentsRequest& request) {
  const int page_size = PageSize(request.page_size());
  const Occupancy occupancy = OccupancyNow(db);
  const std::vector<store::UnhealthyDevice> unhealthy = store::UnhealthyDevices(db);
  v1::ListAgentsResponse response;
  store::PageBudget budget(page_size);
  for (const store::AgentRecord& agent : store::Agents(db, request.page_token(), page_size + 1)) {
    if (budget.IsSpent()) {
      response.set_next_page_token(response.agents().rbegin()->name());
      break;
    }
    v1::Agent& described = *response.add_agents() = DescribeAgent(db, agent, occupancy);
    AddHealth(unhealthy, described);
    budget.Spend(described);
  }
  return response;
}

}  // namespace harrow::query
