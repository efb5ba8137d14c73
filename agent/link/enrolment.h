#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

#include "common/base/files.h"
#include "common/rpc/token.h"

namespace harrow::agent {

struct Enrolment {
  // Both may be empty. `coordinator` overrides the token's address.
  std::string join_token;
  std::string coordinator;
  // How long a join waits for a coordinator that is down.
  absl::Duration timeout;
};

// Returns the agent's stored credential, after joining if the join token is one that it has not used yet. It returns
// nothing if `interrupt` becomes readable first.
std::optional<Token> Enrol(const fs::path& data, const Enrolment& enrolment, const File& interrupt);

}  // namespace harrow::agent
