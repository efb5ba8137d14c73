#pragma once

#include <string>

#include "coordinator/api/call.h"
#include "coordinator/api/farm.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/agent.pb.h"
#include "harrow/v1/farm.pb.h"

// The calls about agents.
namespace harrow::api {

v1::AddAgentResponse AddAgent(const Call& call, const v1::AddAgentRequest& request);
v1::RemoveAgentResponse RemoveAgent(const Call& call, const v1::RemoveAgentRequest& request);
v1::ListAgentsResponse ListAgents(const Call& call, const v1::ListAgentsRequest& request);
v1::DrainAgentResponse DrainAgent(const Call& call, const v1::DrainAgentRequest& request);
v1::ResumeAgentResponse ResumeAgent(const Call& call, const v1::ResumeAgentRequest& request);
v1::LabelAgentResponse LabelAgent(const Call& call, const v1::LabelAgentRequest& request);

// Authorizes itself, because a repeated Join arrives after its join token is gone.
v1::JoinResponse Join(Farm& farm, const std::string& join_secret, const v1::JoinRequest& request);

}  // namespace harrow::api
