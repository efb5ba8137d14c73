#pragma once

#include "coordinator/farm/live.h"

// How attempts start.
namespace harrow::farm {

// Stores the attempt of a lease that has just been granted, and sends it to its agent. A probe runs as the attempt of
// this number did; any other attempt is numbered after those before it.
void StartAttempt(Live& live, const scheduler::Lease& lease, uint32_t probe_number = 1);

void SendAssignment(Live& live, const scheduler::Lease& lease, uint32_t number);

}  // namespace harrow::farm
