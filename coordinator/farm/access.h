#pragma once

#include <string>

#include "coordinator/farm/farm.h"
#include "harrow/v1/admin.pb.h"

// Who is calling, and the tokens that say so.
namespace harrow::farm {

struct Caller {
  std::string name;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  // To a hook or a browser.
  bool is_lent = false;
};

// How to reach the farm. The first two are what a token says besides its secret.
struct Identity {
  std::string address;
  std::string authority;
  std::string dashboard_url;
};

// All that the handler of a call is given besides its request.
struct Call {
  Farm& farm;
  const Identity& identity;
  Caller caller;
  // Filled in from the request. A handler that knows better may change it, up to the end of its Write.
  Deed& deed;
};

std::string TokenText(const Identity& identity, const std::string& secret);

// The secret in an `authorization` header, which may hold a whole token.
std::string SecretIn(std::string_view authorization);

// "job 7", as the audit trail names it.
std::string JobSubject(JobId job);

// Throws Unauthenticated or PermissionDenied.
Caller Authorize(Farm& farm, const std::string& secret, v1::Role needed);

// Runs `handler` if the secret has the role. What it writes goes in the audit trail.
void Handle(Farm& farm, const Identity& identity, const std::string& secret, v1::Role needed,
            const google::protobuf::Message& request, const std::function<void(const Call&)>& handler);

// Registers an agent that the farm starts by itself, and returns its join token.
std::string InviteAgent(Live& live, const Identity& identity, const std::string& name);

// Makes sure that the file holds a working admin token with this identity. A token that works keeps its secret.
void WriteAdminToken(Farm& farm, const Identity& identity, const fs::path& path);

// Authorizes itself, because a repeated Join arrives after its join token is gone.
v1::JoinResponse Join(Farm& farm, const std::string& join_secret, const v1::JoinRequest& request);

v1::AddAgentResponse AddAgent(const Call& call, const v1::AddAgentRequest& request);
v1::RemoveAgentResponse RemoveAgent(const Call& call, const v1::RemoveAgentRequest& request);
v1::CreateTokenResponse CreateToken(const Call& call, const v1::CreateTokenRequest& request);
v1::OpenDashboardResponse OpenDashboard(const Call& call, const v1::OpenDashboardRequest& request);
v1::ListTokensResponse ListTokens(const Call& call, const v1::ListTokensRequest& request);
v1::RevokeTokenResponse RevokeToken(const Call& call, const v1::RevokeTokenRequest& request);

}  // namespace harrow::farm
