#pragma once

#include <string>

#include "coordinator/engine/live.h"
#include "coordinator/scheduler/work.h"

// How attempts end. Each takes one pass: it is recorded, its task is judged, its device's health is updated, and its
// job advances.
namespace harrow::engine {

void OnReport(Live& live, const std::string& agent, const v1::Report& report);

// For attempts that will never report. These leave the last step to the caller, who may have more of them to end.
void EndLostAttempt(Live& live, const scheduler::Lease& lease, const std::string& reason);
// An admin took the host away, so the model is not suspected of killing it.
void EndWithdrawnAttempt(Live& live, const scheduler::Lease& lease, const std::string& reason);

}  // namespace harrow::engine
