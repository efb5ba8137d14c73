#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/admin.pb.h"

namespace harrow::store {

struct HookCallRecord {
  int64_t id = 0;
  std::string hook;
  JobId job = 0;
  v1::HookEvent event = v1::HOOK_EVENT_ENDED;
  v1::State state = v1::STATE_QUEUED;
  int tries = 0;
  absl::Time queued_at;
  std::optional<absl::Time> last_try_at;
  // Empty during a try, and after the last.
  std::optional<absl::Time> next_try_at;
  std::string message;
};

// A hook that it replaces keeps its calls.
void PutHook(Database& db, const v1::Hook& hook);
std::optional<v1::Hook> FindHook(Database& db, const std::string& name);
// By name.
std::vector<v1::Hook> Hooks(Database& db);
// With its calls and their tokens. Returns whether there was one.
bool DeleteHook(Database& db, const std::string& name);

void InsertHookCall(Database& db, const std::string& hook, JobId job, v1::HookEvent event, absl::Time now);
void UpdateHookCall(Database& db, const HookCallRecord& call);

std::optional<HookCallRecord> FindWaitingHookCall(Database& db, int64_t id);
// Oldest first. A call also counts as waiting during a try.
std::vector<HookCallRecord> WaitingHookCalls(Database& db);
// Newest first.
std::vector<HookCallRecord> LatestHookCalls(Database& db, const std::string& hook, int limit);

// Only the last few are kept, and one for each reason, so that green nights crowd out no other.
void NotePassedOver(Database& db, const std::string& hook, JobId job, const std::string& reason);
// Newest first.
std::vector<v1::PassedOverJob> JobsPassedOver(Database& db, const std::string& hook);

}  // namespace harrow::store
