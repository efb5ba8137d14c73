#pragma once

#include <vector>

#include "harrow/v1/types.pb.h"

namespace harrow::devices {

// Slots that share the host's CPUs and see no GPU.
std::vector<v1::Device> CpuSlots(int count);

}  // namespace harrow::devices
