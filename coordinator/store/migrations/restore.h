#pragma once

#include "coordinator/store/sql/database.h"

// A backup's database knows that it is one, since the farm that it came from has gone on handing out job ids.
namespace harrow::store {

// For the copy, of any schema.
void MarkAsBackup(Database& copy, absl::Time now);

// If it bears that mark: skips more ids than the farm can have used since, and removes the mark.
void ResumeIfBackup(Database& db, absl::Time now);

}  // namespace harrow::store
