#pragma once

#include <string>

#include "coordinator/engine/live.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/attempts.h"

// Starting and stopping attempts.
namespace harrow::engine {

// Stores the attempt of a lease that has just been granted, and sends it to its agent. A probe runs as the attempt of
// this number did; any other attempt is numbered after those before it.
void StartAttempt(Live& live, const scheduler::Lease& lease, uint32_t probe_number = 1);

// The one that the lease builds or runs in. It must have a stage.
const std::string& EnvironmentOf(const Live& live, const scheduler::Lease& lease);

void SendAssignment(Live& live, const scheduler::Lease& lease, const store::AttemptRecord& attempt);

void SendStop(Live& live, const std::string& agent, const AttemptId& attempt);

store::AttemptRecord AttemptOf(Live& live, const scheduler::Lease& lease);

// For an attempt whose agent will send no report that can be used. An error is transient, so the task runs again.
v1::Report ReportInPlaceOfAgent(Live& live, const scheduler::Lease& lease, v1::Outcome outcome,
                                const std::string& message);

}  // namespace harrow::engine
