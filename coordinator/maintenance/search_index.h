#pragma once

#include "coordinator/maintenance/chores.h"

namespace harrow::maintenance {

// Adds the names of a job that has ended to what a search looks through. Returns how soon to call again.
absl::Duration IndexNextJob(Chores& chores);

}  // namespace harrow::maintenance
