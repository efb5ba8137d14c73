#pragma once

#include <span>
#include <string>
#include <vector>

#include "agent/execution/footprint.h"
#include "agent/execution/host_settings.h"
#include "agent/execution/images.h"
#include "agent/execution/memory_guard.h"
#include "agent/execution/staging.h"
#include "agent/storage/attempt_folder.h"
#include "agent/storage/host_cache.h"
#include "common/supervision/process_tree.h"
#include "common/supervision/stop_flag.h"

namespace harrow::agent {

// What all attempts on a host share.
struct HostResources {
  const HostSettings& settings;
  HostCache& host_cache;
  SuiteVerifier& suites;
  EngineSelector& engines;
  Images& images;
  Confinement& confinement;
  MemoryGuard& memory;
  CardMeter& meter;
  FetchBlob fetch;
  Values inherited_environment;
};

// One attempt, and where it takes place.
struct Attempt {
  // The name and the container engine by which the coordinator knew this agent when it made the assignment.
  const std::string& agent;
  const std::string& container_engine;
  const v1::Assignment& assignment;
  const AttemptFolder& folder;
  const StopFlag& stop;
};

// What an assignment runs, for a message: as a rule, its model.
std::string SubjectOf(const v1::Assignment& assignment);

// Whether another attempt may have this one's folder and sandbox.
bool MayRecycleFolder(const HostSettings& settings, const v1::Report& report);

// Carries out one assignment on this thread, from fetching its suite to its report. It throws if the host fails it.
v1::Report RunAttempt(const HostResources& host, const Attempt& attempt, std::span<const v1::Device> devices,
                      ProcessTree& tree);

}  // namespace harrow::agent
