#include "coordinator/scheduler/backlog.h"

#include <algorithm>
#include <utility>

namespace harrow::scheduler {

Backlog::Backlog(std::vector<Waiting> tasks) : last_first_(std::move(tasks)) {
  const auto goes_later = [](const Waiting& a, const Waiting& b) {
    return a.expected == b.expected ? a.task > b.task : a.expected < b.expected;
  };
  // As a rule they come in order already, when nothing is known of them.
  std::ranges::reverse(last_first_);
  if (!std::ranges::is_sorted(last_first_, goes_later)) std::ranges::sort(last_first_, goes_later);
  for (const Waiting& waiting : last_first_) {
    if (waiting.expected != kUnknownTime) known_work_ += waiting.expected;
  }
}

absl::Duration Backlog::Longest() const { return empty() ? absl::ZeroDuration() : last_first_.back().expected; }

absl::Duration Backlog::Shortest() const { return empty() ? absl::ZeroDuration() : last_first_.front().expected; }

absl::Duration Backlog::Work() const { return Longest() == kUnknownTime ? kUnknownTime : known_work_; }

Waiting Backlog::TakeLongest() {
  const Waiting longest = last_first_.back();
  last_first_.pop_back();
  if (longest.expected != kUnknownTime) known_work_ -= longest.expected;
  return longest;
}

absl::Duration TimeLeft(absl::Duration expected, absl::Duration elapsed) {
  return absl::AbsDuration(expected - elapsed);
}

}  // namespace harrow::scheduler
