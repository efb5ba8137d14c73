#pragma once

#include <functional>
#include <string>

#include "agent/execution/stop_flag.h"
#include "agent/spool.h"
#include "agent/storehouse.h"

namespace harrow::agent {

// What all attempts on a host share.
struct Workshop {
  Storehouse& storehouse;
  // Streams a blob of an attempt's into a new file with the given mode, and verifies it.
  std::function<void(const AttemptId&, const std::string& digest, const fs::path&, mode_t, const StopFlag&)> fetch;
  fs::path cache;
  absl::Duration grace_period;
  std::string probe;
  Values inherited_environment;
};

// Carries out one assignment on this thread, from fetching its suite to its report. Whatever goes wrong is in the
// report.
v1::Report Execute(const Workshop& workshop, const std::string& agent, const v1::Device& device,
                   const v1::Assignment& assignment, const SpoolEntry& entry, const StopFlag& stop);

}  // namespace harrow::agent
