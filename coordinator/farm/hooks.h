#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/base/names.h"
#include "coordinator/farm/access.h"

// Commands that run when a job ends: which jobs they run for, and when each call is tried. triggers/ runs them.
namespace harrow::farm {

v1::SetHookResponse SetHook(const Call& call, const v1::SetHookRequest& request);
v1::ListHooksResponse ListHooks(const Call& call, const v1::ListHooksRequest& request);
v1::DeleteHookResponse DeleteHook(const Call& call, const v1::DeleteHookRequest& request);

// In the transaction that ends the job, so that no call is lost.
void QueueHooks(Live& live, JobId job);

// The calls of one hook that wait, oldest first. When any is due, all are tried in that order. So after an outage they
// arrive as their jobs ended, and one that keeps failing does not stop the next.
struct HookRound {
  std::vector<int64_t> calls;
  absl::Time due_at = absl::InfiniteFuture();
};

// By hook.
std::map<std::string, HookRound> HookRounds(Farm& farm);

// An eventfd that is written when HookRounds has changed by any other means than the functions below.
const File& HookBell();

// All that it takes to run a call once.
struct HookTry {
  Names command;
  Values environment;
  // Values that must not show in its output.
  Names secrets;
  absl::Duration timeout;
};

// Counts a try, and lends it a token. Empty if the call no longer waits.
std::optional<HookTry> BeginHookTry(Farm& farm, const Identity& identity, int64_t call);
void EndHookTry(Farm& farm, int64_t call, bool has_passed, const std::string& message);

// At start-up: ends the tries that an earlier process began and did not end.
void EndInterruptedHookTries(Farm& farm);

}  // namespace harrow::farm
