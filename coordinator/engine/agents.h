#pragma once

#include <memory>
#include <string>

#include "coordinator/engine/agent_link.h"
#include "coordinator/engine/live.h"
#include "coordinator/store/agents.h"

// What agents say, and what they are told.
namespace harrow::engine {

// Throws if the agent cannot be served.
void CheckHello(const Live& live, const std::string& agent, const v1::Hello& hello);

// One request from an agent's stream. Requests from a stream that has been replaced are ignored.
void OnAgentRequest(Live& live, const std::string& agent, const std::shared_ptr<AgentLink>& link,
                    const v1::WorkRequest& request);

void OnStreamEnded(Live& live, const std::string& agent, const AgentLink& link);

// Ends the agent's stream, if it has one. Its leases last until they expire.
void DisconnectAgent(Live& live, const std::string& agent, const Error& reason);

// Forgets an agent and its tokens, and ends its stream and its leases.
void DismissAgent(Live& live, const std::string& agent, const Error& reason);

// Tells the scheduler the agent's stored labels, and whether it is draining or paused.
void ApplyAgentRecord(Live& live, const store::AgentRecord& record);

// Ends the leases of agents that have been silent for too long.
void ExpireLeases(Live& live);

// Starts an attempt on every free device that has work.
void AssignWork(Live& live);

}  // namespace harrow::engine
