#pragma once

#include <absl/functional/function_ref.h>

#include <cstddef>
#include <string>
#include <utility>
#include <vector>

// Cuts a stage's work into pieces that keep every device busy to the end, with few processes to start.
namespace harrow::scheduler {

struct TimedTask {
  // When it runs by itself, start-up included.
  double seconds = 0;
  // Only tasks of one group can share a process.
  size_t group = 0;
};

struct Batch {
  struct Part {
    // Its position among the tasks.
    size_t task = 0;
    // The names of its cases, as in v1::Selection.
    std::string from;
    std::string to;
  };
  std::vector<Part> parts;
  double seconds = 0;
};

// A task's cases, each with its seconds. None if it cannot be split.
using CaseTimes = std::vector<std::pair<std::string, double>>;

// Tasks that are in no batch are best run as they are. `start_up` is what every process takes before its first case.
std::vector<Batch> PlanBatches(const std::vector<TimedTask>& tasks, size_t devices, double start_up,
                               absl::FunctionRef<CaseTimes(size_t)> cases_of);

}  // namespace harrow::scheduler
