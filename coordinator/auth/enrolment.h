#pragma once

#include <string>

#include "coordinator/store/sql/database.h"

// How a host becomes an agent: it trades a join token for a credential of its own.
namespace harrow::auth {

inline constexpr absl::Duration kJoinTokenLifetime = absl::Hours(24);
inline constexpr absl::Duration kMaxJoinTokenLifetime = absl::Hours(24 * 365);

struct Invitation {
  std::string name;
  absl::Duration lifetime = kJoinTokenLifetime;
  // Any number of hosts may join with it, as NAME-1, NAME-2 and so on.
  bool is_reusable = false;
};

// Returns the secret of a new join token, which replaces any earlier one of its name.
std::string InviteAgent(store::Database& db, absl::Time now, const Invitation& invitation);

// Makes `credential` the agent's, in place of any that it had. Returns its name.
std::string EnrolAgent(store::Database& db, absl::Time now, const std::string& join_secret,
                       const std::string& credential);

}  // namespace harrow::auth
