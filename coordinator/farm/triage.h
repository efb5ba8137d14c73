#pragma once

#include "coordinator/farm/live.h"
#include "coordinator/store/attempts.h"

// From what happens on a device to whether it is trusted, suspect or quarantined. Callers then let jobs advance.
namespace harrow::farm {

// For a task's attempt or a control that has just ended.
void WeighSign(Live& live, const scheduler::Lease& lease, const store::AttemptRecord& attempt, health::Sign sign);
void WeighProbe(Live& live, const scheduler::Lease& lease, const v1::Report& report);
// `stage` is that of the attempt which showed them, and waits for the probe.
void WeighTroubles(Live& live, const std::string& agent,
                   const google::protobuf::RepeatedPtrField<v1::DeviceTrouble>& troubles, StageId stage = 0);

// On every ailing device that is free and due, if there is something to probe it with.
void StartProbes(Live& live);

}  // namespace harrow::farm
