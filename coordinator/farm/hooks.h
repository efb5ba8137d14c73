#pragma once

#include "coordinator/farm/access.h"

namespace harrow::farm {

v1::SetHookResponse SetHook(const Call& call, const v1::SetHookRequest& request);
v1::ListHooksResponse ListHooks(const Call& call, const v1::ListHooksRequest& request);
v1::DeleteHookResponse DeleteHook(const Call& call, const v1::DeleteHookRequest& request);

// In the transaction that ends the job, so that no call is lost.
void QueueHooks(Live& live, JobId job);

}  // namespace harrow::farm
