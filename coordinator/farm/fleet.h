#pragma once

#include <memory>
#include <string>

#include "coordinator/farm/live.h"

// What agents say, and what they are told.
namespace harrow::farm {

// One request from an agent's stream. Requests from a stream that has been replaced are ignored.
void OnAgentRequest(Live& live, const std::string& agent, const std::shared_ptr<AgentLink>& link,
                    const v1::WorkRequest& request);

void OnStreamEnded(Live& live, const std::string& agent, const AgentLink& link);

// Ends the agent's stream, if it has one. Its leases last until they expire.
void DisconnectAgent(Live& live, const std::string& agent, const Error& reason);

// Moves the attempts of silent agents elsewhere.
void ExpireLeases(Live& live);

// Starts an attempt on every free device that has work.
void AssignWork(Live& live);

}  // namespace harrow::farm
