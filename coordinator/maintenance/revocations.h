#pragma once

#include "coordinator/maintenance/chores.h"

// A restore takes the database back to before a revocation. So the hashes of revoked tokens are also kept in a file,
// in the data directory and in every backup within reach.
namespace harrow::maintenance {

// After any change that ends a token. A place that cannot be written is logged.
void RecordRevocations(const Chores& chores);

// At the start: revokes whatever any of those files names.
void ApplyRevocations(const Chores& chores);

}  // namespace harrow::maintenance
