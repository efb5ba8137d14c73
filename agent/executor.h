#pragma once

#include <functional>
#include <string>

#include "agent/settings.h"
#include "agent/spool.h"
#include "agent/storehouse.h"
#include "common/supervision/process_tree.h"
#include "common/supervision/stop_flag.h"

namespace harrow::agent {

// Streams a blob of an attempt's into a new file with the given mode, and verifies it.
using Fetch =
    std::function<void(const AttemptId&, const std::string& digest, const fs::path&, mode_t, const StopFlag&)>;

// What all attempts on a host share.
struct Workshop {
  const Settings& settings;
  Storehouse& storehouse;
  Fetch fetch;
  Values inherited_environment;
};

// One attempt, and where it takes place.
struct Commission {
  const std::string& agent;
  const v1::Assignment& assignment;
  const SpoolEntry& entry;
  const StopFlag& stop;
};

// What an assignment runs, for a message: as a rule, its model.
std::string SubjectOf(const v1::Assignment& assignment);

// Carries out one assignment on this thread, from fetching its suite to its report. It throws if the host fails it.
v1::Report Execute(const Workshop& workshop, const Commission& commission, const v1::Device& device, ProcessTree& tree);

}  // namespace harrow::agent
