#pragma once

#include "agent/execution/host_settings.h"
#include "common/base/files.h"
#include "common/rpc/token.h"

namespace harrow::agent {

struct Settings {
  HostSettings host;
  Values labels;
  // How long an attempt's log and artifacts wait for room on the coordinator.
  absl::Duration upload_timeout;
  // It leaves at this time by SteadyNow, or after so long without an attempt.
  absl::Time deadline = absl::InfiniteFuture();
  absl::Duration idle_time = absl::InfiniteDuration();
};

// Works for the coordinator, through any outage, until `interrupt` becomes readable or its settings say to leave.
// Then it stops its attempts and reports them. Throws if the coordinator refuses it for good.
void RunAgent(const Settings& settings, const Token& credential, const File& interrupt);

}  // namespace harrow::agent
