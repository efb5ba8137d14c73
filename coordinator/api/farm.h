#pragma once

#include <optional>
#include <string>

#include "coordinator/auth/token_uses.h"
#include "coordinator/auth/tokens.h"
#include "coordinator/engine/engine.h"
#include "coordinator/engine/timeouts.h"
#include "coordinator/maintenance/chores.h"
#include "coordinator/query/comparison_pages.h"
#include "coordinator/query/forecast.h"
#include "coordinator/store/data_directory.h"

namespace harrow::api {

// The parts of a coordinator that calls work with.
struct Farm {
  struct Settings {
    engine::Timeouts timeouts;
    maintenance::Settings chores;
    std::optional<uint64_t> reserve_bytes;
  };

  Farm(const fs::path& directory, const Settings& settings);

  // Throws Unauthenticated or PermissionDenied.
  auth::Caller Authorize(const std::string& secret, v1::Role needed, auth::Via via = auth::Via::kApi);

  // Commits what is waiting, ends every stream, wait and chore, and refuses later changes.
  void Stop();

  store::DataDirectory data;
  engine::Engine engine;
  maintenance::Chores chores;
  query::Forecaster forecaster;
  query::ComparisonPages comparisons;
  auth::TokenUses token_uses;
};

}  // namespace harrow::api
