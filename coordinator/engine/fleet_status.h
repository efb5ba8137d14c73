#pragma once

#include "coordinator/engine/live.h"

namespace harrow::engine {

// Now and then, stores what only the state in memory knows and queries need: why devices are idle, and that their
// agents are still online.
void StoreFleetStatus(Live& live);

}  // namespace harrow::engine
