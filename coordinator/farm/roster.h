#pragma once

#include "coordinator/farm/access.h"

// The calls about agents and devices that have joined.
namespace harrow::farm {

v1::ListAgentsResponse AgentsPage(store::Database& db, const v1::ListAgentsRequest& request);
v1::ListAgentsResponse ListAgents(const Call& call, const v1::ListAgentsRequest& request);
v1::DrainAgentResponse DrainAgent(const Call& call, const v1::DrainAgentRequest& request);
v1::ResumeAgentResponse ResumeAgent(const Call& call, const v1::ResumeAgentRequest& request);
v1::LabelAgentResponse LabelAgent(const Call& call, const v1::LabelAgentRequest& request);
v1::QuarantineDeviceResponse QuarantineDevice(const Call& call, const v1::QuarantineDeviceRequest& request);
v1::RestoreDeviceResponse RestoreDevice(const Call& call, const v1::RestoreDeviceRequest& request);

}  // namespace harrow::farm
