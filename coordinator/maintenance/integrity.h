#pragma once

#include "coordinator/maintenance/chores.h"
#include "harrow/v1/admin.pb.h"

namespace harrow::maintenance {

// Reads the whole database and every blob, and lists what is damaged or missing.
v1::CheckIntegrityResponse CheckIntegrity(Chores& chores);

}  // namespace harrow::maintenance
