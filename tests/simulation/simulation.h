#pragma once

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>

#include "coordinator/store/sql/database.h"
#include "tests/simulation/world.h"

namespace harrow::simulation {

// Plays seeds: a storm of faults, and then a calm in which the work must finish.
class Simulation {
 public:
  explicit Simulation(Sabotage sabotage);

  // Returns what went wrong, if anything did. `trace` may be null.
  std::optional<std::string> Play(uint64_t seed, std::ostream* trace);

  const Census& census() const { return census_; }

 private:
  Sabotage sabotage_;
  // Each seed is one transaction that is rolled back, so the schema and the prepared statements serve them all.
  store::Database db_;
  Census census_;
};

}  // namespace harrow::simulation
