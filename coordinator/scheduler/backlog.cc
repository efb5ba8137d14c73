#include "coordinator/scheduler/backlog.h"

#include <algorithm>
#include <limits>

namespace harrow::scheduler {

Backlog::Backlog(std::vector<Waiting> tasks) {
  // As a rule they come in order already, when nothing is known of them.
  if (!std::ranges::is_sorted(tasks, LongestFirst())) std::ranges::sort(tasks, LongestFirst());
  for (const Waiting& task : tasks) Add(task);
}

void Backlog::Add(const Waiting& task) {
  Class& of_size = classes_[{task.is_urgent, ClassOf(task.size)}];
  of_size.insert(of_size.end(), task);
  devices_ += task.size.devices;
  if (task.expected != kUnknownTime) known_work_ += task.expected * task.size.devices;
}

absl::Duration Backlog::Longest() const {
  absl::Duration longest;
  for (const auto& [size, tasks] : classes_) longest = std::max(longest, tasks.begin()->expected);
  return longest;
}

absl::Duration Backlog::Shortest() const {
  absl::Duration shortest = Longest();
  for (const auto& [size, tasks] : classes_) shortest = std::min(shortest, tasks.rbegin()->expected);
  return shortest;
}

absl::Duration Backlog::Work() const { return Longest() == kUnknownTime ? kUnknownTime : known_work_; }

Backlog::Class::const_iterator Backlog::FirstWithin(const Class& tasks, const Allowance& allowance) {
  if (allowance.Admits(tasks.begin()->expected)) return tasks.begin();
  return tasks.upper_bound({.task = allowance.longest == kUnknownTime ? std::numeric_limits<TaskId>::max() : -1,
                            .expected = allowance.longest});
}

void Backlog::ForEachLongest(const Allowance& allowance, absl::FunctionRef<void(const Waiting&)> visit) const {
  for (const auto& [size, tasks] : classes_) {
    if (const auto longest = FirstWithin(tasks, allowance); longest != tasks.end()) visit(*longest);
  }
}

int64_t Backlog::Weigh(const Allowance& allowance, int64_t enough,
                       absl::FunctionRef<int64_t(const Size&)> weight) const {
  int64_t sum = 0;
  for (const auto& [size, tasks] : classes_) {
    if (weight(tasks.begin()->size) == 0) continue;
    for (auto task = FirstWithin(tasks, allowance); task != tasks.end() && sum < enough;) {
      if (allowance.Admits(task->expected)) {
        sum += weight(task++->size);
      } else {
        task = tasks.upper_bound({.task = -1, .expected = allowance.longest});
      }
    }
  }
  return sum;
}

void Backlog::Remove(const Waiting& task) {
  devices_ -= task.size.devices;
  if (task.expected != kUnknownTime) known_work_ -= task.expected * task.size.devices;
  const auto of_size = classes_.find({task.is_urgent, ClassOf(task.size)});
  Class& tasks = of_size->second;
  tasks.erase(tasks.begin()->task == task.task ? tasks.begin() : tasks.find(task));
  if (tasks.empty()) classes_.erase(of_size);
}

absl::Duration TimeLeft(absl::Duration expected, absl::Duration elapsed) {
  return absl::AbsDuration(expected - elapsed);
}

}  // namespace harrow::scheduler
