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

// Forgets an agent and its tokens, and ends its stream and its leases.
void DismissAgent(Live& live, const std::string& agent, const Error& reason);

// Tells the scheduler the agent's stored labels, and whether it is draining or paused.
void ApplyAgentRecord(Live& live, const std::string& agent);

// Fills a fresh Live from the database.
void Recover(Live& live);
// Ends what has run out of time: the leases of silent agents, jobs, and work that has only quarantined devices.
void Tick(Live& live);
// Starts an attempt on every free device that has work.
void AssignWork(Live& live);

}  // namespace harrow::farm
