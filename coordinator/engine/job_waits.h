#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"

namespace harrow::engine {

// A caller who waits for a job to end. Neither function may block.
struct JobWait {
  JobId job = 0;
  absl::Duration timeout;
  // Of the caller's token.
  std::string secret;
  std::function<bool()> has_left;
  std::function<void()> wake;
};

// The callers who wait. Only for the engine's thread.
class JobWaits {
 public:
  void Add(JobWait wait);

  // Marks those who have left or lost their token as due.
  void Review(store::Database& db);
  // Wakes and forgets those who wait for these jobs, and those who are due.
  void WakeFor(const std::vector<JobId>& ended);
  void WakeAll();

  bool empty() const { return waiters_.empty(); }

 private:
  struct Waiter {
    absl::Time due;
    JobWait wait;
  };

  std::vector<Waiter> waiters_;
};

}  // namespace harrow::engine
