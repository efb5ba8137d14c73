#pragma once

#include <span>

#include "coordinator/judging/criteria.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/history.h"

namespace harrow::judging {

// Updates what the task is known to take, from the last of its attempts, which must have a footprint. A result
// `is_routine` if it could stand although its card was shared.
void LearnFootprint(store::Database& db, const Criteria& criteria, const store::SeriesKey& key,
                    std::span<const store::AttemptRecord> attempts, bool is_routine);

}  // namespace harrow::judging
