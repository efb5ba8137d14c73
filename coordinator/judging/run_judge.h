#pragma once

#include <string>

#include "coordinator/store/jobs.h"

namespace harrow::judging {

// Applies the gate to a run whose tasks have all ended, and stores its state and what it hands on. `reason` says why it
// was cut short, if it was.
void ConcludeRun(store::Database& db, store::JobRecord& job, int run, const std::string& reason);
// The part of that which only reads, for a run whose moved cases have been found.
store::RunRecord JudgeRun(store::Database& db, const store::JobRecord& job, int run, const std::string& reason);

// Whether the job has had its `max_failures`.
bool IsHopeless(store::Database& db, const store::JobRecord& job);

}  // namespace harrow::judging
