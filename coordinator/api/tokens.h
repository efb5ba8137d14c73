#pragma once

#include "coordinator/api/call.h"
#include "coordinator/api/farm.h"
#include "coordinator/auth/tokens.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/farm.pb.h"

// The calls about the tokens of people, programs and browsers.
namespace harrow::api {

v1::CreateTokenResponse CreateToken(const Call& call, const v1::CreateTokenRequest& request);
v1::OpenDashboardResponse OpenDashboard(const Call& call, const v1::OpenDashboardRequest& request);
v1::GetCallerResponse GetCaller(const Call& call, const v1::GetCallerRequest& request);
v1::ListTokensResponse ListTokens(const Call& call, const v1::ListTokensRequest& request);
v1::TrustTokenResponse TrustToken(const Call& call, const v1::TrustTokenRequest& request);
v1::RevokeTokenResponse RevokeToken(const Call& call, const v1::RevokeTokenRequest& request);

// Makes sure that the data directory holds a working admin token with this identity.
void WriteAdminToken(Farm& farm, const auth::Identity& identity);

}  // namespace harrow::api
