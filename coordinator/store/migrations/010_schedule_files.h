#pragma once

#include "coordinator/store/sql/database.h"

namespace harrow::store {

// The part of migration 10 that SQL cannot do. A schedule keeps the bytes of its `expect` files, and parses them each
// time that it fires. Up to schema 9 those could be in any encoding, so each becomes the text that it was read as.
void ConvertScheduleFilesToUtf8(Database& db);

}  // namespace harrow::store
