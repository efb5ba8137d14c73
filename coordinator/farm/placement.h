#pragma once

#include <string>
#include <vector>

#include "coordinator/scheduler/selector.h"
#include "coordinator/store/database.h"

// Which architecture a run gets.
namespace harrow::farm {

using Devices = std::vector<scheduler::DeviceFacts>;

// Of every agent that has ever connected: a host that is rebooting still counts.
Devices KnownDevices(store::Database& db);
Devices OnlineDevices(store::Database& db);
// Of those, the ones that are not quarantined, and whose agents are neither draining nor paused.
Devices WorkingDevices(store::Database& db);

// Each as `fact=value`. Among several values, a misspelt one would otherwise only narrow the run.
Names ChoicesNobodyHas(const scheduler::Selector& runner, const Devices& devices);

// Says that nothing fits, and what there is to choose from.
std::string ExplainNoFit(const scheduler::Selector& runner, const Devices& devices);

}  // namespace harrow::farm
