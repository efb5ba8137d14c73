#pragma once

#include <absl/container/btree_set.h>
#include <absl/functional/function_ref.h>
#include <absl/time/time.h>

#include <algorithm>
#include <map>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/scheduler/size.h"

namespace harrow::scheduler {

// The expected time of what has never been seen. It goes first, and no sum that includes it is believed.
inline constexpr absl::Duration kUnknownTime = absl::InfiniteDuration();

struct Waiting {
  TaskId task = 0;
  absl::Duration expected = kUnknownTime;
  Size size;
  // It goes before all that are not.
  bool is_urgent = false;
};

// Which tasks a host has the time for. By default, all.
struct Allowance {
  absl::Duration longest = absl::InfiniteDuration();
  bool admits_unknown = true;

  bool Admits(absl::Duration expected) const { return expected == kUnknownTime ? admits_unknown : expected <= longest; }
  Allowance And(const Allowance& other) const {
    return {std::min(longest, other.longest), admits_unknown && other.admits_unknown};
  }
};

// The tasks of a stage that have not started, in classes of about one size. So finding the longest that fits somewhere
// takes a look at each class, however many tasks there are.
class Backlog {
 public:
  Backlog() = default;
  explicit Backlog(std::vector<Waiting> tasks);

  void Add(const Waiting& task);

  bool empty() const { return classes_.empty(); }
  // How many devices they need between them.
  size_t devices() const { return devices_; }

  // These three are zero if it is empty. Work counts once for each device.
  absl::Duration Longest() const;
  absl::Duration Shortest() const;
  absl::Duration Work() const;

  // Of each class, the longest that is admitted, and among equals the first in the plan.
  void ForEachLongest(const Allowance& allowance, absl::FunctionRef<void(const Waiting&)> visit) const;
  // The sum of what `weight` gives those that are admitted, until it reaches `enough`. If it gives one of them nothing,
  // it must do so for all with as many devices and the same least memory.
  int64_t Weigh(const Allowance& allowance, int64_t enough, absl::FunctionRef<int64_t(const Size&)> weight) const;
  void Remove(const Waiting& task);

 private:
  struct LongestFirst {
    bool operator()(const Waiting& a, const Waiting& b) const {
      return a.expected == b.expected ? a.task < b.task : a.expected > b.expected;
    }
  };
  using Class = absl::btree_set<Waiting, LongestFirst>;

  static Class::const_iterator FirstWithin(const Class& tasks, const Allowance& allowance);

  // By whether they are urgent, and their size.
  std::map<std::pair<bool, SizeClass>, Class> classes_;
  size_t devices_ = 0;
  absl::Duration known_work_;
};

// How long an attempt that has run for `elapsed` has left. One that is late is expected to be as late again.
absl::Duration TimeLeft(absl::Duration expected, absl::Duration elapsed);

}  // namespace harrow::scheduler
