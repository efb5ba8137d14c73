#pragma once

#include <string>

#include "coordinator/farm/farm.h"

namespace harrow::farm {

// What Prometheus scrapes: the meters, and gauges from a snapshot. It does not touch the farm's thread.
std::string MetricsPage(Farm& farm);

}  // namespace harrow::farm
