#pragma once

#include <optional>

#include "common/rpc/token.h"

// Which token a command uses. A token also says where its coordinator is.
namespace harrow::cli {

// From HARROW_TOKEN, or else from `harrow login`.
std::optional<Token> ConfiguredToken();
// The admin token of the farm that `harrow up` runs, if it has ever run.
std::optional<Token> LocalToken();

struct Credentials {
  Token token;
  bool is_for_local_farm = false;
};

// The configured token, or else the local one. Throws if there is neither.
Credentials FindCredentials();

}  // namespace harrow::cli
