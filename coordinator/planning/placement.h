#pragma once

#include <string>
#include <vector>

#include "coordinator/scheduler/selector.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/pool.pb.h"

// Which devices the farm has or can get, and so which architecture a run gets.
namespace harrow::planning {

using Devices = std::vector<scheduler::DeviceFacts>;

// What a pool says that its agents will have.
scheduler::DeviceFacts DeviceOf(const v1::Pool& pool);
size_t DevicesOfEachAgent(const v1::Pool& pool);
// Adds those of one agent of each pool.
Devices WithPools(store::Database& db, Devices devices);

// Of every pool, and every agent that has ever connected: a host that is rebooting still counts.
Devices KnownDevices(store::Database& db);
Devices OnlineDevices(store::Database& db);
// Of those, the ones that are not quarantined, and whose agents are neither draining nor paused.
Devices WorkingDevices(store::Database& db);

// Each as `fact=value`. Among several values, a misspelt one would otherwise only narrow the run.
Names ChoicesNobodyHas(const scheduler::Selector& runner, const Devices& devices);

// Says that nothing fits, and what there is to choose from.
std::string ExplainNoFit(const scheduler::Selector& runner, const Devices& devices);

// Why no one host has what such a task needs among its devices that fit the runner, as in "2 devices on one host, and
// no host has more than 1 that fit". Empty if one has.
std::string ExplainShortfall(const scheduler::Selector& runner, const scheduler::Size& size, const Devices& devices);

// How long each of a pool's agents has: a little less than its allocation, so that it leaves before Slurm ends it.
absl::Duration LifetimeOf(const v1::Pool& pool);

// Whether a device of this architecture fits the runner.
bool HasArch(const Devices& devices, const scheduler::Selector& runner, const std::string& arch);
// By run: the architectures of the latest job of this name that has started.
Values LastArchs(store::Database& db, const std::string& job_name, const std::string& submitter);

}  // namespace harrow::planning
