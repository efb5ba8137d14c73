#pragma once

#include <cstdint>

#include "coordinator/store/sql/database.h"

namespace harrow::store {

// What SQLite finds wrong with its pages, indexes and references, each as a sentence, up to `limit` of each kind.
Names DamageIn(Database& db, size_t limit);

uint64_t CountJobs(Database& db);

// Changes nothing, but makes the transaction write to the disk.
void TestWrite(Database& db);

}  // namespace harrow::store
