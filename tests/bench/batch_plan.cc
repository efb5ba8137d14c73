// Puts tasks in batches, as the coordinator does.
//
//   harrow-batch-plan DEVICES START_UP < TASKS
//
// Each line is a task: the expected seconds of each of its cases. For each batch it prints a line with the expected
// seconds, and for each part the number of its task, its first case, and the first case after it or 0.

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <iostream>

#include "coordinator/scheduler/batching.h"

namespace harrow::scheduler {
namespace {

void PrintBatches(size_t devices, double start_up) {
  std::vector<TimedTask> tasks;
  std::vector<CaseTimes> cases;
  for (std::string line; std::getline(std::cin, line);) {
    TimedTask& task = tasks.emplace_back(TimedTask{start_up});
    CaseTimes& times = cases.emplace_back();
    for (const std::string& word : std::vector<std::string>(absl::StrSplit(line, ' '))) {
      task.seconds += times.emplace_back(fmt::format("{:09}", times.size()), std::stod(word)).second;
    }
  }
  for (const Batch& batch : PlanBatches(tasks, devices, start_up, [&](size_t task) { return cases[task]; })) {
    fmt::print("{}", batch.seconds);
    for (const auto& [task, from, to] : batch.parts) fmt::print(" {},0{},0{}", task, from, to);
    fmt::print("\n");
  }
}

}  // namespace
}  // namespace harrow::scheduler

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: harrow-batch-plan DEVICES START_UP < TASKS");
  harrow::scheduler::PrintBatches(std::stoul(argv[1]), std::stod(argv[2]));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
