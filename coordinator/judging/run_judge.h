#pragma once

#include <string>

#include "coordinator/store/jobs.h"

namespace harrow::judging {

// Applies the gate to a run whose tasks have all ended, and stores its state and what it hands on. `reason` says why it
// was cut short, if it was.
void ConcludeRun(store::Database& db, store::JobRecord& job, int run, const std::string& reason);

}  // namespace harrow::judging
