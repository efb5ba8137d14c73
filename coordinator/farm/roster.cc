#include "coordinator/farm/roster.h"

#include <algorithm>

#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/farm/filters.h"
#include "coordinator/farm/fleet.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/farm/quarantine.h"
#include "coordinator/store/agents.h"
#include "coordinator/store/filter.h"
#include "coordinator/store/results.h"

namespace harrow::farm {
namespace {

// By agent and device.
using Occupancy = std::map<std::pair<std::string, std::string>, std::pair<JobId, v1::Attempt>>;

Occupancy OccupancyNow(store::Database& db) {
  Occupancy occupancy;
  for (const JobId job : store::UnfinishedJobs(db)) {
    for (const v1::Attempt& attempt : store::RunningAttempts(db, job)) {
      occupancy[{attempt.agent(), attempt.device().id()}] = {job, attempt};
    }
  }
  return occupancy;
}

v1::AgentState StateOf(const store::AgentRecord& agent) {
  if (!agent.online) return v1::AGENT_STATE_OFFLINE;
  if (!agent.drain_reason.empty()) return v1::AGENT_STATE_DRAINING;
  return agent.pause_reason.empty() ? v1::AGENT_STATE_ONLINE : v1::AGENT_STATE_PAUSED;
}

v1::Agent DescribeAgent(const store::AgentRecord& record, const Occupancy& occupancy) {
  v1::Agent agent;
  agent.set_name(record.name);
  agent.set_state(StateOf(record));
  agent.set_reason(record.drain_reason.empty() && record.online ? record.pause_reason : record.drain_reason);
  agent.set_version(record.hello.version());
  *agent.mutable_labels() = record.hello.labels();
  *agent.mutable_since() = ToProto(record.since);
  for (const v1::Device& device : record.hello.devices()) {
    v1::Agent::DeviceStatus& status = *agent.add_devices();
    *status.mutable_device() = device;
    status.mutable_device()->clear_env();
    status.mutable_device()->clear_cpus();
    const auto occupant = occupancy.find({record.name, device.id()});
    status.set_state(occupant == occupancy.end() ? v1::DEVICE_STATE_IDLE : v1::DEVICE_STATE_BUSY);
    if (occupant == occupancy.end()) continue;
    status.set_job_id(occupant->second.first);
    *status.mutable_attempt() = occupant->second.second;
  }
  return agent;
}

void AddAilments(const std::vector<store::AilingDevice>& ailing, v1::Agent& agent) {
  for (const store::AilingDevice& device : ailing) {
    for (v1::Agent::DeviceStatus& status : *agent.mutable_devices()) {
      if (device.agent != agent.name() || device.device != status.device().id()) continue;
      status.set_state(device.state);
      status.set_reason(device.reason);
      *status.mutable_since() = ToProto(device.since);
    }
  }
}

std::string SignedReason(const Caller& caller, const std::string& reason) {
  constexpr size_t kMaxBytes = 500;
  return "by " + caller.name + (reason.empty() ? "" : ": " + Shortened(reason, kMaxBytes));
}

Names DevicesCalled(const store::AgentRecord& agent, const std::string& name) {
  Names all;
  Names called;
  for (const v1::Device& device : agent.hello.devices()) {
    all.push_back(device.id());
    if (device.id() == name || (device.has_card() && std::to_string(device.card()) == name)) {
      called.push_back(device.id());
    }
  }
  if (called.empty()) throw NotFound("agent {}: {}", agent.name, UnknownName("device", name, all));
  return called;
}

}  // namespace

v1::ListAgentsResponse AgentsPage(store::Database& db, const v1::ListAgentsRequest& request) {
  const int page_size = PageSize(request.page_size());
  const Occupancy occupancy = OccupancyNow(db);
  const std::vector<store::AilingDevice> ailing = store::AilingDevices(db);
  v1::ListAgentsResponse response;
  store::PageBudget budget(page_size);
  for (const store::AgentRecord& agent : store::Agents(db, request.page_token(), page_size + 1)) {
    if (budget.IsSpent()) {
      response.set_next_page_token(response.agents().rbegin()->name());
      break;
    }
    v1::Agent& described = *response.add_agents() = DescribeAgent(agent, occupancy);
    AddAilments(ailing, described);
    budget.Spend(described);
  }
  return response;
}

v1::ListAgentsResponse ListAgents(const Call& call, const v1::ListAgentsRequest& request) {
  return call.farm.Read([&](store::Database& db) { return AgentsPage(db, request); });
}

v1::DrainAgentResponse DrainAgent(const Call& call, const v1::DrainAgentRequest& request) {
  call.farm.Write([&](Live& live) {
    store::SetDrainReason(live.db, request.name(), SignedReason(call.caller, request.reason()));
    ApplyAgentRecord(live, request.name());
  });
  return {};
}

v1::ResumeAgentResponse ResumeAgent(const Call& call, const v1::ResumeAgentRequest& request) {
  call.farm.Write([&](Live& live) {
    store::SetDrainReason(live.db, request.name(), "");
    ApplyAgentRecord(live, request.name());
  });
  return {};
}

v1::LabelAgentResponse LabelAgent(const Call& call, const v1::LabelAgentRequest& request) {
  for (const auto& [name, value] : request.labels()) CheckLabel(name, value);
  return call.farm.Write([&](Live& live) {
    Values labels = Sorted(request.labels());
    if (!request.reset()) labels.merge(store::LoadAgent(live.db, request.name()).admin_labels);
    store::SetAdminLabels(live.db, request.name(), labels);
    ApplyAgentRecord(live, request.name());
    AdvanceAllJobs(live);
    v1::LabelAgentResponse response;
    *response.mutable_labels() = store::LoadAgent(live.db, request.name()).hello.labels();
    return response;
  });
}

v1::QuarantineDeviceResponse QuarantineDevice(const Call& call, const v1::QuarantineDeviceRequest& request) {
  return call.farm.Write([&](Live& live) {
    v1::QuarantineDeviceResponse response;
    for (const std::string& device : DevicesCalled(store::LoadAgent(live.db, request.agent()), request.device())) {
      Quarantine(live, {.agent = request.agent(),
                        .device = device,
                        .state = v1::DEVICE_STATE_QUARANTINED,
                        .reason = SignedReason(call.caller, request.reason()),
                        .since = live.now});
      response.add_device_ids(device);
    }
    AdvanceAllJobs(live);
    return response;
  });
}

v1::RestoreDeviceResponse RestoreDevice(const Call& call, const v1::RestoreDeviceRequest& request) {
  return call.farm.Write([&](Live& live) {
    v1::RestoreDeviceResponse response;
    for (const std::string& device : DevicesCalled(store::LoadAgent(live.db, request.agent()), request.device())) {
      Restore(live, {request.agent(), device});
      response.add_device_ids(device);
    }
    return response;
  });
}

}  // namespace harrow::farm
