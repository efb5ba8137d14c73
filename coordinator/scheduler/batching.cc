#include "coordinator/scheduler/batching.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>

namespace harrow::scheduler {
namespace {

// A slice is at most this much of one device's share of the stage, so that a bad estimate can still be made up for.
constexpr double kSliceOfShare = 0.5;
// And its cases take at least so many times as long as its start-up.
constexpr double kLeastWorkPerStartUp = 3;
// Past either, a longer group saves too little for what a crash would lose, or another job would wait.
constexpr double kEnoughWorkPerStartUp = 100;
constexpr double kLongestGroupSeconds = 600;
constexpr size_t kMaxTasksInGroup = 500;

// Slices are ranges of names, so between them they hold each case once, whatever cases the task has by now.
std::vector<Batch> Slice(size_t task, double seconds, double longest, CaseTimes cases) {
  std::ranges::sort(cases);
  double work = 0;
  for (const auto& [name, time] : cases) work += time;
  // Each slice loads the whole file.
  const double start_up = std::max(0.0, seconds - work);
  const double count = std::min(std::ceil(work / std::max(longest - start_up, start_up)),
                                std::floor(work / (kLeastWorkPerStartUp * start_up)));
  if (work == 0 || count < 2) return {};
  std::vector<Batch> slices = {{{{task}}, start_up}};
  double done = 0;
  for (const auto& [name, time] : cases) {
    if (done > 0 && done + time / 2 > work * static_cast<double>(slices.size()) / count) {
      slices.back().parts[0].to = name;
      slices.push_back({{{.task = task, .from = name}}, start_up});
    }
    slices.back().seconds += time;
    done += time;
  }
  return slices.size() < 2 ? std::vector<Batch>() : slices;
}

}  // namespace

std::vector<Batch> PlanBatches(const std::vector<TimedTask>& tasks, size_t devices, double start_up,
                               absl::FunctionRef<CaseTimes(size_t)> cases_of) {
  const auto work_of = [&](size_t task) { return std::max(0.0, tasks[task].seconds - start_up); };
  std::vector<size_t> longest_first(tasks.size());
  std::iota(longest_first.begin(), longest_first.end(), 0);
  std::ranges::stable_sort(longest_first, std::greater(), work_of);
  // Of the work that has no batch yet, for each device.
  double share = 0;
  for (const size_t task : longest_first) share += work_of(task) / static_cast<double>(devices);
  const double longest_slice = start_up + kSliceOfShare * share;
  const double longest_group = std::min(kEnoughWorkPerStartUp * start_up, kLongestGroupSeconds);

  std::vector<Batch> batches;
  // By group: the batch that is being filled, and how long it may get.
  std::map<size_t, std::pair<size_t, double>> open;
  for (const size_t task : longest_first) {
    const auto& [seconds, group] = tasks[task];
    std::vector<Batch> slices;
    if (devices > 1 && seconds > longest_slice) slices = Slice(task, seconds, longest_slice, cases_of(task));
    const auto filling = open.find(group);
    if (!slices.empty()) {
      std::ranges::move(slices, std::back_inserter(batches));
    } else if (filling != open.end() && batches[filling->second.first].parts.size() < kMaxTasksInGroup &&
               batches[filling->second.first].seconds + work_of(task) <= filling->second.second) {
      batches[filling->second.first].parts.push_back({task});
      batches[filling->second.first].seconds += work_of(task);
    } else {
      // Groups shrink with the work that is left, so that the devices end together.
      open[group] = {batches.size(), start_up + std::min(std::max(share / 2, start_up), longest_group)};
      batches.push_back({{{task}}, seconds});
    }
    share -= work_of(task) / static_cast<double>(devices);
  }
  std::erase_if(batches, [](const Batch& batch) {
    return batch.parts.size() == 1 && batch.parts[0].from.empty() && batch.parts[0].to.empty();
  });
  for (Batch& batch : batches) std::ranges::sort(batch.parts, {}, &Batch::Part::task);
  return batches;
}

}  // namespace harrow::scheduler
