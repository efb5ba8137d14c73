#pragma once

#include "harrow/v1/pool.pb.h"

namespace harrow::pools {

// Checks a pool as an admin has given it, and fills in its defaults and its devices' facts. Throws InvalidInput.
v1::Pool CompletedPool(v1::Pool pool);

}  // namespace harrow::pools
