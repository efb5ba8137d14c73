#pragma once

#include <absl/time/time.h>

#include <string>

#include "common/supervision/stop_flag.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/triggers/hooks.h"
// Running a hook's command once.
namespace harrow::triggers {

// All that it takes to run a call once.
struct HookTry {
  Names command;
  Values environment;
  // Values that must not show in its output.
  Names secrets;
  absl::Duration timeout;
};

struct HookEnding {
  bool has_passed = false;
  std::string message;
};

// Without its token and its secrets.
Values HookEnvironment(const store::JobRecord& job, const store::HookCallRecord& call,
                       const std::string& dashboard_url);

// Blocks until the command has ended. `folder` is its own, and goes afterwards.
HookEnding RunHook(const HookTry& hook, const fs::path& folder, const StopFlag& stop);

// Ends what a coordinator that was killed left running in such a folder.
void KillLeftovers(const fs::path& folder);

}  // namespace harrow::triggers
