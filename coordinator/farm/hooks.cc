#include "coordinator/farm/hooks.h"

namespace harrow::farm {

v1::SetHookResponse SetHook(const Call&, const v1::SetHookRequest&) {
  throw FailedPrecondition("SetHook is not built yet");
}
v1::ListHooksResponse ListHooks(const Call&, const v1::ListHooksRequest&) {
  throw FailedPrecondition("ListHooks is not built yet");
}
v1::DeleteHookResponse DeleteHook(const Call&, const v1::DeleteHookRequest&) {
  throw FailedPrecondition("DeleteHook is not built yet");
}
void QueueHooks(Live&, JobId) {}

}  // namespace harrow::farm
