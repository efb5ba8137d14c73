#pragma once

#include <string>

#include "coordinator/store/data_directory.h"

namespace harrow::query {

// The gauges that Prometheus scrapes, in its text format.
std::string GaugesText(store::DataDirectory& data);

}  // namespace harrow::query
