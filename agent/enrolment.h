#pragma once

#include <optional>
#include <string>

#include "common/files.h"
#include "common/token.h"

namespace harrow::agent {

// Returns the agent's stored credential, after joining if `join_token` is one that it has not used yet. `coordinator`
// overrides the token's address. It waits for a coordinator that is down, and returns nothing if `interrupt` becomes
// readable first.
std::optional<Token> Enrol(const fs::path& data, const std::string& join_token, const std::string& coordinator,
                           const File& interrupt);

}  // namespace harrow::agent
