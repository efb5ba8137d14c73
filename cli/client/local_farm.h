#pragma once

#include "common/base/names.h"

// A coordinator and an agent on this machine, run in the background from the programs beside this one.
namespace harrow::cli {

// Without options, the agent gets those that it had last time. With a `port` of 0, so does the coordinator, if it is
// free. Starts whichever of the two is not running, and returns once the agent is online. Returns whether it started
// the agent.
bool StartLocalFarm(const Names& agent_options, uint16_t port);

// Returns once both have exited, with whether either was running.
bool StopLocalFarm();

}  // namespace harrow::cli
