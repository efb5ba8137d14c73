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

std::vector<Waiting>::const_iterator Backlog::EndWithin(const Allowance& allowance) const {
  if (empty() || allowance.Admits(Longest())) return last_first_.end();
  return std::ranges::partition_point(last_first_, [&](const Waiting& w) { return allowance.Admits(w.expected); });
}

size_t Backlog::CountWithin(const Allowance& allowance) const {
  const auto unknown = std::ranges::lower_bound(last_first_, kUnknownTime, {}, &Waiting::expected);
  const auto too_long =
      std::ranges::upper_bound(last_first_.begin(), unknown, allowance.longest, {}, &Waiting::expected);
  return (too_long - last_first_.begin()) + (allowance.admits_unknown ? last_first_.end() - unknown : 0);
}

std::optional<absl::Duration> Backlog::LongestWithin(const Allowance& allowance) const {
  const auto end = EndWithin(allowance);
  return end == last_first_.begin() ? std::nullopt : std::optional(std::prev(end)->expected);
}

Waiting Backlog::TakeLongest(const Allowance& allowance) {
  const auto place = std::prev(EndWithin(allowance));
  const Waiting longest = *place;
  last_first_.erase(place);
  if (longest.expected != kUnknownTime) known_work_ -= longest.expected;
  return longest;
}

absl::Duration TimeLeft(absl::Duration expected, absl::Duration elapsed) {
  return absl::AbsDuration(expected - elapsed);
}

}  // namespace harrow::scheduler
