#include "coordinator/api/hooks.h"

#include <algorithm>

#include "common/base/times.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/store/triggers/hooks.h"
#include "coordinator/triggers/hook_queue.h"
#include "coordinator/triggers/hook_rules.h"

namespace harrow::api {
namespace {

constexpr absl::Duration kDefaultHookTimeout = absl::Minutes(10);
constexpr int kListedHookCalls = 5;

v1::HookCall DescribeHookCall(const store::HookCallRecord& record) {
  v1::HookCall call;
  call.set_hook(record.hook);
  call.set_job_id(record.job);
  call.set_event(record.event);
  call.set_state(record.state);
  call.set_tries(record.tries);
  if (record.last_try_at) *call.mutable_last_try_at() = ToProto(*record.last_try_at);
  if (record.next_try_at) *call.mutable_next_try_at() = ToProto(*record.next_try_at);
  call.set_message(record.message);
  return call;
}

}  // namespace

v1::SetHookResponse SetHook(const Call& call, const v1::SetHookRequest& request) {
  v1::Hook hook = request.hook();
  if (!hook.has_timeout()) *hook.mutable_timeout() = ToProto(kDefaultHookTimeout);
  if (hook.states().empty()) {
    for (const v1::State state : {v1::STATE_PASSED, v1::STATE_FAILED, v1::STATE_INCOMPLETE}) hook.add_states(state);
  }
  triggers::CheckHook(hook);
  const Names doubts = call.Write([&](engine::Transaction& tx) {
    store::PutHook(tx.db, hook);
    triggers::ReviewHookCalls(tx, hook);
    return triggers::DoubtsAboutHook(tx.db, hook);
  });
  v1::SetHookResponse response;
  response.mutable_warnings()->Add(doubts.begin(), doubts.end());
  return response;
}

v1::ListHooksResponse ListHooks(const Call& call, const v1::ListHooksRequest& /*request*/) {
  return call.data.Read([](store::Database& db) {
    v1::ListHooksResponse response;
    for (const v1::Hook& hook : store::Hooks(db)) {
      *response.add_hooks() = hook;
      for (const store::HookCallRecord& record : store::LatestHookCalls(db, hook.name(), kListedHookCalls)) {
        *response.add_calls() = DescribeHookCall(record);
      }
      for (v1::PassedOverJob& job : store::JobsPassedOver(db, hook.name())) {
        *response.add_passed_over() = std::move(job);
      }
    }
    return response;
  });
}

v1::DeleteHookResponse DeleteHook(const Call& call, const v1::DeleteHookRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    if (!store::DeleteHook(tx.db, request.name())) {
      Names names;
      std::ranges::transform(store::Hooks(tx.db), std::back_inserter(names), &v1::Hook::name);
      throw NotFound("{}", UnknownName("hook", request.name(), names));
    }
    triggers::RingHookBell(tx);
  });
  return {};
}

}  // namespace harrow::api
