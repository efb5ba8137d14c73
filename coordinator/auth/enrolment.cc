#include "coordinator/auth/enrolment.h"

#include <algorithm>

#include "common/base/digest.h"
#include "common/base/random.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/store/access/audit.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/agents.h"

namespace harrow::auth {
namespace {

// A number is not used twice, and never takes the place of an agent.
std::string EnrolInPool(store::Database& db, absl::Time now, const std::string& pool, int64_t number) {
  const Names taken = store::AgentNames(db);
  std::string name;
  do {
    name = fmt::format("{}-{}", pool, ++number);
  } while (std::ranges::count(taken, name) > 0);
  store::SetPoolNumber(db, pool, number);
  store::AddAgent(db, name, now);
  return name;
}

}  // namespace

std::string InviteAgent(store::Database& db, absl::Time now, const Invitation& invitation) {
  const std::string& name = invitation.name;
  store::TokenRecord token = {.name = name, .role = v1::ROLE_JOIN, .expires_at = now + invitation.lifetime};
  if (invitation.is_reusable) {
    const std::optional<store::TokenRecord> earlier = store::FindJoinToken(db, name);
    token.pool_number = earlier ? earlier->pool_number.value_or(0) : 0;
  } else {
    store::AddAgent(db, name, now);
  }
  store::DeleteToken(db, name, v1::ROLE_JOIN);
  return IssueSecret(db, now, token);
}

std::string EnrolAgent(store::Database& db, absl::Time now, const std::string& join_secret,
                       const std::string& credential) {
  const store::TokenRecord token = CheckToken(db, join_secret, v1::ROLE_JOIN);
  if (store::FindToken(db, credential) || !IsHex(credential, kSecretDigits)) {
    throw InvalidInput("an agent's secret is {} random lower-case hex digits", kSecretDigits);
  }
  std::string name = token.pool_number ? EnrolInPool(db, now, token.name, *token.pool_number) : token.name;
  if (!token.pool_number) store::DeleteToken(db, name, v1::ROLE_JOIN);
  store::DeleteToken(db, name, v1::ROLE_AGENT);
  store::Audit(db, now, {.actor = token.name, .action = "Join", .subject = name});
  store::AddToken(db, credential, {.name = name, .role = v1::ROLE_AGENT, .created_at = now});
  return name;
}

}  // namespace harrow::auth
