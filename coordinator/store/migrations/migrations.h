#pragma once

#include "coordinator/store/sql/database.h"

namespace harrow::store {

// Opens the one connection that writes, and brings the schema up to date. A database that a newer Harrow wrote is
// refused before anything in it changes.
Database OpenForWriting(const fs::path& path);

// Whether that would migrate what an older Harrow stored.
bool IsOutdated(Database& db);

}  // namespace harrow::store
