#pragma once

#include "coordinator/farm/standards.h"
#include "coordinator/store/attempts.h"
#include "coordinator/verdict/task.h"

namespace harrow::farm {

// A task whose attempts have all ended, with what was known about it before.
class Hearing {
 public:
  // Voided attempts are left out.
  Hearing(store::Database& db, const Standards& standards, TaskId task);

  // Whether any attempt got further than a transient error.
  bool HasEvidence() const;
  bool WantsRerun() const;
  // Whether its last attempt had an error or a new failure, also one that repeats the last job's: the same dead card
  // may have caused both.
  bool WasSurprised() const;
  // Stores the task's result. There must be an attempt.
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
