#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"

// The calls about hooks.
namespace harrow::api {

v1::SetHookResponse SetHook(const Call& call, const v1::SetHookRequest& request);
v1::ListHooksResponse ListHooks(const Call& call, const v1::ListHooksRequest& request);
v1::DeleteHookResponse DeleteHook(const Call& call, const v1::DeleteHookRequest& request);

}  // namespace harrow::api
