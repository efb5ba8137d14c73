#pragma once

#include <absl/time/time.h>

#include <optional>
#include <vector>

#include "common/model/ids.h"

namespace harrow::scheduler {

// The expected time of what has never been seen. It goes first, and no sum that includes it is believed.
inline constexpr absl::Duration kUnknownTime = absl::InfiniteDuration();

struct Waiting {
  TaskId task = 0;
  absl::Duration expected = kUnknownTime;
};

// Which tasks a host has the time for. By default, all.
struct Allowance {
  absl::Duration longest = absl::InfiniteDuration();
  bool admits_unknown = true;

  bool Admits(absl::Duration expected) const { return expected == kUnknownTime ? admits_unknown : expected <= longest; }
};

// The tasks of a stage that have not started: the longest first, and equals in the plan's order.
class Backlog {
 public:
  Backlog() = default;
  explicit Backlog(std::vector<Waiting> tasks);

  bool empty() const { return last_first_.empty(); }
  size_t size() const { return last_first_.size(); }

  // These three are zero if it is empty.
  absl::Duration Longest() const;
  absl::Duration Shortest() const;
  absl::Duration Work() const;

  size_t CountWithin(const Allowance& allowance) const;
  std::optional<absl::Duration> LongestWithin(const Allowance& allowance) const;
  // There must be one.
  Waiting TakeLongest(const Allowance& allowance = {});

 private:
  // Just past the longest that is admitted.
  std::vector<Waiting>::const_iterator EndWithin(const Allowance& allowance) const;

  std::vector<Waiting> last_first_;
  absl::Duration known_work_;
};

// How long an attempt that has run for `elapsed` has left. One that is late is expected to be as late again.
absl::Duration TimeLeft(absl::Duration expected, absl::Duration elapsed);

}  // namespace harrow::scheduler
