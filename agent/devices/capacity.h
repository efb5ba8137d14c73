#pragma once

#include <vector>

#include "common/base/files.h"
#include "harrow/v1/types.pb.h"

namespace harrow::devices {

// Divides the memory and cores that this process may use evenly among the devices, so that the tasks which share one
// card take nothing from those on the next. Only a device that has a `capacity` keeps its part.
void DivideHost(const fs::path& root, std::vector<v1::Device>& devices);

}  // namespace harrow::devices
