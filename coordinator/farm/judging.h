#pragma once

#include "coordinator/farm/standards.h"
#include "coordinator/store/attempts.h"
#include "coordinator/verdict/task.h"

namespace harrow::farm {

// A task whose attempts have all ended, with what was known about it before.
class Hearing {
 public:
  // There must be at least one attempt.
  Hearing(store::Database& db, const Standards& standards, TaskId task);

  // Whether any attempt got further than a transient error.
  bool HasEvidence() const;
  bool WantsRerun() const;
  // Stores the task's result.
  void Conclude() const;

 private:
  store::Database& db_;
  const Standards& standards_;
  TaskId task_;
  std::vector<store::AttemptRecord> records_;
  std::vector<verdict::Attempt> attempts_;
  verdict::Background background_;
};

}  // namespace harrow::farm
