#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/history.pb.h"

// The calls about what is known to fail.
namespace harrow::api {

v1::SetExpectationsResponse SetExpectations(const Call& call, const v1::SetExpectationsRequest& request);
v1::AcceptResultsResponse AcceptResults(const Call& call, const v1::AcceptResultsRequest& request);
v1::DeleteExpectationsResponse DeleteExpectations(const Call& call, const v1::DeleteExpectationsRequest& request);
v1::ListExpectationsResponse ListExpectations(const Call& call, const v1::ListExpectationsRequest& request);

}  // namespace harrow::api
