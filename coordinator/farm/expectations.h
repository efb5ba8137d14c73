#pragma once

#include "coordinator/farm/access.h"
#include "harrow/v1/history.pb.h"

// The calls about what is known to fail.
namespace harrow::farm {

// Checks it, and signs it with the caller's name.
void StoreExpectation(Live& live, const Caller& caller, v1::Expectation expectation);

v1::SetExpectationsResponse SetExpectations(const Call& call, const v1::SetExpectationsRequest& request);
v1::AcceptResultsResponse AcceptResults(const Call& call, const v1::AcceptResultsRequest& request);
v1::DeleteExpectationsResponse DeleteExpectations(const Call& call, const v1::DeleteExpectationsRequest& request);
v1::ListExpectationsResponse ListExpectations(const Call& call, const v1::ListExpectationsRequest& request);

}  // namespace harrow::farm
