#pragma once

#include <string>

#include "coordinator/engine/device_health.h"
#include "coordinator/engine/live.h"
#include "coordinator/scheduler/work.h"
#include "coordinator/store/devices.h"

// Taking devices out and putting them back. Callers then let jobs advance.
namespace harrow::engine {

// The stage `in_question` is that of the attempt which led to them. It waits for any probe.
void CarryOut(Live& live, const DeviceDecisions& decisions, StageId in_question = 0);

// Without a time for a probe, it lasts until an admin ends it.
void Quarantine(Live& live, const store::UnhealthyDevice& device);
void Restore(Live& live, const scheduler::Place& place);

// From the database, after a restart.
void LoadDevices(Live& live);
// For an agent that has been removed.
void ForgetDevices(Live& live, const std::string& agent);

}  // namespace harrow::engine
