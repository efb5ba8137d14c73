#pragma once

#include <vector>

#include "coordinator/judging/criteria.h"
#include "coordinator/store/attempts.h"

namespace harrow::judging {

// The tasks whose last batch has ended.
struct Unbatched {
  // These now have an attempt, made of their cases in the batches, and are to be judged.
  std::vector<TaskId> attempted;
  // These must run by themselves, since their batches cannot stand for them.
  std::vector<TaskId> released;
};

// For a batch that will have no other attempt than this one, which has ended.
Unbatched FinishBatch(store::Database& db, const Criteria& criteria, const store::AttemptRecord& attempt,
                      absl::Time now);

}  // namespace harrow::judging
