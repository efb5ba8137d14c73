#include "coordinator/triggers/hook_queue.h"

#include <sys/eventfd.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/store/access/secrets.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/triggers/hooks.h"
#include "coordinator/triggers/hook_rules.h"

namespace harrow::triggers {
namespace {

constexpr absl::Duration kLongestHookBackOff = absl::Minutes(15);
// A call is given up once it is past both, so that a day in which the coordinator was down does not use up its tries.
constexpr absl::Duration kGiveUpAfter = absl::Hours(24);
constexpr int kMinHookTries = 20;

void CancelHookCall(engine::Transaction& tx, store::HookCallRecord call, const std::string& reason) {
  log::Warning("hook {} is cancelled for job {}: {}", call.hook, call.job, reason);
  call.state = v1::STATE_CANCELLED;
  call.next_try_at.reset();
  call.message = call.message.empty() ? reason : fmt::format("{}; before that, {}", reason, call.message);
  store::UpdateHookCall(tx.db, call);
  store::DeleteHookToken(tx.db, call.id);
}

void SettleHookTry(engine::Transaction& tx, store::HookCallRecord call, bool has_passed, const std::string& message) {
  const std::string first_line(Split(message, '\n').front());
  call.message = message;
  if (has_passed) {
    call.state = v1::STATE_PASSED;
    log::Info("hook {} passed for job {}", call.hook, call.job);
  } else if (call.tries >= kMinHookTries && tx.now - call.queued_at >= kGiveUpAfter) {
    call.state = v1::STATE_FAILED;
    call.message = fmt::format("given up after {} tries; {}", call.tries, message);
    log::Error("hook {} is given up for job {} after {} tries: {}", call.hook, call.job, call.tries, first_line);
  } else {
    const absl::Duration wait = std::min(absl::Seconds(1 << std::clamp(call.tries - 1, 0, 20)), kLongestHookBackOff);
    call.next_try_at = tx.now + wait;
    log::Warning("hook {} failed for job {}: {}; it is tried again in {}", call.hook, call.job, first_line,
                 HumanDuration(wait));
  }
  store::UpdateHookCall(tx.db, call);
  store::DeleteHookToken(tx.db, call.id);
}

std::string LendHookToken(engine::Transaction& tx, const store::HookCallRecord& call, absl::Duration timeout) {
  return auth::IssueSecret(tx.db, tx.now,
                           {.name = "hook " + call.hook,
                            .role = v1::ROLE_VIEWER,
                            .expires_at = tx.now + timeout + absl::Minutes(1),
                            .is_lent = true,
                            .hook_call = call.id});
}

}  // namespace

void QueueHooks(engine::Transaction& tx, JobId job, v1::HookEvent event) {
  const std::vector<v1::Hook> hooks = store::Hooks(tx.db);
  if (hooks.empty()) return;
  const store::JobRecord record = store::LoadJob(tx.db, job);
  // Nobody expects a call for these, and there are many.
  if (record.plan.bisects() != 0) return;
  for (const v1::Hook& hook : hooks) {
    if (!IsForName(hook, record.plan.name())) continue;
    const std::optional<std::string> objection = ObjectionOfHook(tx.db, hook, record, event);
    if (!objection) {
      store::InsertHookCall(tx.db, hook.name(), job, event, tx.now);
      RingHookBell(tx);
    } else if (event != v1::HOOK_EVENT_QUEUED) {
      log::Info("hook {} does not run for job {}: {}", hook.name(), job, *objection);
      store::NotePassedOver(tx.db, hook.name(), job, *objection);
    }
  }
}

std::map<std::string, HookRound> HookRounds(store::Database& db) {
  std::map<std::string, HookRound> rounds;
  for (const store::HookCallRecord& call : store::WaitingHookCalls(db)) {
    HookRound& round = rounds[call.hook];
    round.calls.push_back(call.id);
    // Unless the try is still going, its end could not be stored.
    round.due_at = std::min(round.due_at, call.next_try_at.value_or(absl::InfinitePast()));
  }
  return rounds;
}

const File& HookBell() {
  static const File kBell(eventfd(0, EFD_CLOEXEC));
  if (!kBell) ThrowErrno("create", "an eventfd");
  return kBell;
}

std::optional<HookTry> BeginHookTry(engine::Transaction& tx, const auth::Identity& identity, int64_t call) {
  std::optional<store::HookCallRecord> record = store::FindWaitingHookCall(tx.db, call);
  const std::optional<v1::Hook> hook = record ? store::FindHook(tx.db, record->hook) : std::nullopt;
  if (!record || !hook) return std::nullopt;
  // It would come after the call for the job's end, and undo that.
  if (record->event == v1::HOOK_EVENT_QUEUED && record->tries > 0 && !store::IsUnfinished(tx.db, record->job)) {
    CancelHookCall(tx, *record, "the job has ended");
    return std::nullopt;
  }
  ++record->tries;
  record->last_try_at = tx.now;
  record->next_try_at.reset();
  store::UpdateHookCall(tx.db, *record);

  HookTry next;
  next.command.assign(hook->command().begin(), hook->command().end());
  next.timeout = FromProto(hook->timeout());
  next.environment = HookEnvironment(store::LoadJob(tx.db, record->job), *record, identity.dashboard_url);
  const std::string token_secret = LendHookToken(tx, *record, next.timeout);
  next.secrets = {token_secret, next.environment["HARROW_TOKEN"] = auth::TokenText(identity, token_secret)};
  for (const std::string& name : hook->secrets()) {
    if (const auto value = store::FindSecret(tx.db, name)) next.secrets.push_back(next.environment[name] = *value);
  }
  return next;
}

void EndHookTry(engine::Transaction& tx, int64_t call, bool has_passed, const std::string& message) {
  if (const auto record = store::FindWaitingHookCall(tx.db, call)) {
    SettleHookTry(tx, *record, has_passed, message);
  }
}

void EndInterruptedHookTries(engine::Transaction& tx) {
  for (const store::HookCallRecord& call : store::WaitingHookCalls(tx.db)) {
    if (!call.next_try_at) SettleHookTry(tx, call, false, "interrupted, as the coordinator was killed");
  }
}

void ReviewHookCalls(engine::Transaction& tx, const v1::Hook& hook) {
  for (store::HookCallRecord& call : store::WaitingHookCalls(tx.db)) {
    if (call.hook != hook.name()) continue;
    if (const auto objection = ObjectionOfHook(tx.db, hook, store::LoadJob(tx.db, call.job), call.event)) {
      CancelHookCall(tx, call, "the hook was replaced by one that is not for this job, as " + *objection);
    } else if (call.next_try_at) {
      call.next_try_at = tx.now;
      store::UpdateHookCall(tx.db, call);
    }
  }
  RingHookBell(tx);
}

void RingHookBell(engine::Transaction& tx) {
  tx.AfterCommit([] { eventfd_write(HookBell().descriptor(), 1); });
}

}  // namespace harrow::triggers
