#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "agent/devices/discovery.h"
#include "agent/execution/container.h"
#include "agent/execution/containment.h"
#include "common/base/names.h"

namespace harrow::agent {

struct Settings {
  // Both absolute.
  fs::path data;
  fs::path cache;
  // Otherwise it was given with --cache, and is never evicted from.
  bool is_cache_ours = false;
  Values labels;
  devices::DiscoveryOptions discovery;
  std::vector<v1::Device> devices;
  uint64_t storage_limit_bytes = 0;
  uint64_t min_free_bytes = 0;
  // The most that is kept of what an attempt prints.
  uint64_t log_limit_bytes = 0;
  absl::Duration grace_period;
  // How long an attempt's log and artifacts wait for room on the coordinator.
  absl::Duration upload_patience;
  // Between two looks at the idle cards.
  absl::Duration health_interval;
  // The program that tests a device. Empty if there is none.
  std::string probe;
  Containment::Kind containment = Containment::Kind::kAuto;
  std::optional<Account> task_user;
  ContainerEngine container_engine;
  // It leaves at this time by SteadyNow, or after so long without an attempt.
  absl::Time closes_at = absl::InfiniteFuture();
  absl::Duration idle_time = absl::InfiniteDuration();
  // The SIGTERM that stops the agent reaches its tasks too, and perhaps first, as Slurm's does.
  bool is_signalled_with_tasks = false;
};

}  // namespace harrow::agent
