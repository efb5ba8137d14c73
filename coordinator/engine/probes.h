#pragma once

#include "coordinator/engine/device_health.h"
#include "coordinator/engine/live.h"
#include "coordinator/store/devices.h"

// A probe tests a suspect or quarantined device: with its agent's own command, or else with a model that has passed
// elsewhere.
namespace harrow::engine {

// Does nothing while the device is busy or there is nothing to probe it with. The stage `in_question` waits for the
// answer, and is the first choice for a model.
void StartProbe(Live& live, store::UnhealthyDevice& device, StageId in_question);

// On every device that is due for one. Where there is nothing to probe a quarantined device with, and work waits that
// no other could take, that work becomes its test.
DeviceDecisions StartProbes(Live& live);

}  // namespace harrow::engine
