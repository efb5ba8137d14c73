#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/farm.pb.h"

// The calls about what jobs are made from: suites and lists.
namespace harrow::api {

v1::PushSuiteResponse PushSuite(const Call& call, const v1::PushSuiteRequest& request);
v1::ListSuitesResponse ListSuites(const Call& call, const v1::ListSuitesRequest& request);

v1::SetListResponse SetList(const Call& call, const v1::SetListRequest& request);
v1::GetListResponse GetList(const Call& call, const v1::GetListRequest& request);
v1::DeleteListResponse DeleteList(const Call& call, const v1::DeleteListRequest& request);

}  // namespace harrow::api
