#pragma once

#include "common/base/names.h"

namespace harrow::devices {

// The variables that hide every GPU from a process. A device's own are written over them.
inline Values HideAllGpus() {
  // To Level Zero an empty mask means every device, but it skips a number that no card has.
  return {{"CUDA_VISIBLE_DEVICES", ""}, {"ROCR_VISIBLE_DEVICES", ""}, {"ZE_AFFINITY_MASK", "9999"}};
}

}  // namespace harrow::devices
