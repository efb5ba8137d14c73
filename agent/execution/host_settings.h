#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/devices/discovery.h"
#include "agent/execution/confinement.h"
#include "agent/execution/container_engine.h"
#include "agent/execution/containment.h"
#include "agent/storage/disk_monitor.h"

namespace harrow::agent {

// How this host runs attempts.
struct HostSettings {
  StorageSettings storage;
  devices::DiscoveryOptions discovery;
  std::vector<v1::Device> devices;
  // The most that is kept of what an attempt prints.
  uint64_t log_limit_bytes = 0;
  absl::Duration grace_period;
  // Between two looks at the idle cards.
  absl::Duration health_interval;
  // The program that tests a device. Empty if there is none.
  std::string probe;
  Containment::Kind containment = Containment::Kind::kAuto;
  Confinement::Kind confinement = Confinement::Kind::kAuto;
  // What is hidden from tasks besides the data directory.
  std::vector<fs::path> private_paths;
  std::optional<Account> task_user;
  // In order of preference.
  std::vector<ContainerEngine> container_engines;
  // The SIGTERM that stops the agent reaches its tasks too, and perhaps first, as Slurm's does.
  bool is_signalled_with_tasks = false;

  // Null if tasks run as the agent's own user.
  const Account* account() const { return task_user ? &*task_user : nullptr; }
};

}  // namespace harrow::agent
