#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "coordinator/auth/tokens.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/triggers/hook_command.h"
#include "harrow/v1/admin.pb.h"

// The queue of hooks' calls: one for each event that a hook runs for, tried until it passes.
namespace harrow::triggers {

// In the transaction in which the event happens, so that no call is lost.
void QueueHooks(engine::Transaction& tx, JobId job, v1::HookEvent event);

// For a hook that has been replaced. Whoever does that has often just mended it, so what waits is tried at once.
void ReviewHookCalls(engine::Transaction& tx, const v1::Hook& hook);

// The calls of one hook that wait, oldest first. When any is due, all are tried in that order. So after an outage they
// arrive as their jobs ended, and one that keeps failing does not stop the next.
struct HookRound {
  std::vector<int64_t> calls;
  absl::Time due_at = absl::InfiniteFuture();
};

// By hook.
std::map<std::string, HookRound> HookRounds(store::Database& db);

// An eventfd that is written when HookRounds has changed by any other means than the functions below.
const File& HookBell();
void RingHookBell(engine::Transaction& tx);

// Counts a try, and lends it a token. Empty if the call no longer waits.
std::optional<HookTry> BeginHookTry(engine::Transaction& tx, const auth::Identity& identity, int64_t call);
void EndHookTry(engine::Transaction& tx, int64_t call, bool has_passed, const std::string& message);

// At start-up: ends the tries that an earlier process began and did not end.
void EndInterruptedHookTries(engine::Transaction& tx);

}  // namespace harrow::triggers
