#include "coordinator/engine/job_waits.h"

#include <algorithm>
#include <utility>

#include "common/base/times.h"
#include "coordinator/store/access/tokens.h"
#include "coordinator/store/jobs.h"

namespace harrow::engine {

void JobWaits::Add(JobWait wait) { waiters_.push_back({.due = SteadyNow() + wait.timeout, .wait = std::move(wait)}); }

void JobWaits::Review(store::Database& db) {
  for (auto& [due, wait] : waiters_) {
    // An import ends without the engine's knowledge.
    if (wait.has_left() || !store::FindToken(db, wait.secret) || !store::IsUnfinished(db, wait.job)) {
      due = absl::InfinitePast();
    }
  }
}

void JobWaits::WakeFor(const std::vector<JobId>& ended) {
  const absl::Time now = SteadyNow();
  std::erase_if(waiters_, [&](const Waiter& waiter) {
    const bool is_due = waiter.due <= now || std::ranges::count(ended, waiter.wait.job) > 0;
    if (is_due) waiter.wait.wake();
    return is_due;
  });
}

void JobWaits::WakeAll() {
  for (const Waiter& waiter : std::exchange(waiters_, {})) waiter.wait.wake();
}

}  // namespace harrow::engine
