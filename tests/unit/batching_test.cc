#include "coordinator/scheduler/batching.h"

#include <fmt/core.h>

#include <random>

#include "tests/unit/catch.h"

namespace harrow::scheduler {
namespace {

CaseTimes EvenCases(int count, double seconds) {
  CaseTimes cases;
  for (int i = 0; i < count; ++i) cases.emplace_back(fmt::format("test_{}", i), seconds);
  return cases;
}

int BatchesHolding(const std::vector<Batch>& batches, size_t task, const std::string& name) {
  int count = 0;
  for (const Batch& batch : batches) {
    for (const auto& [of, from, to] : batch.parts) {
      count += of == task && name >= from && (to.empty() || name < to) ? 1 : 0;
    }
  }
  return count;
}

TEST_CASE("Any name, seen before or not, is in exactly one batch of a task that has any") {
  for (unsigned seed = 0; seed < 200; ++seed) {
    std::mt19937 chance(seed);
    std::lognormal_distribution<double> seconds(0, 2);
    std::vector<TimedTask> tasks;
    std::vector<CaseTimes> cases(1 + chance() % 30);
    for (CaseTimes& times : cases) {
      tasks.push_back({1, chance() % 3});
      for (size_t i = chance() % 40; i > 0; --i) {
        tasks.back().seconds += times.emplace_back(fmt::format("t{}_{}", chance() % 100, i), seconds(chance)).second;
      }
    }
    const auto batches = PlanBatches(tasks, 1 + chance() % 64, 1, [&](size_t task) { return cases[task]; });
    for (size_t task = 0; task < tasks.size(); ++task) {
      const int expected = BatchesHolding(batches, task, "a new case");
      REQUIRE(expected <= 1);
      REQUIRE(BatchesHolding(batches, task, "z") == expected);
      for (const auto& [name, time] : cases[task]) REQUIRE(BatchesHolding(batches, task, name) == expected);
    }
    for (const Batch& batch : batches) {
      for (const Batch::Part& part : batch.parts) REQUIRE(tasks[part.task].group == tasks[batch.parts[0].task].group);
    }
  }
}

TEST_CASE("A long task is split only where devices would wait for it, and the start-up is worth it") {
  const auto slices = [](size_t devices, double start_up) {
    return PlanBatches({{start_up + 100}}, devices, start_up, [](size_t) { return EvenCases(100, 1); }).size();
  };
  CHECK(slices(1, 1) == 0);
  CHECK(slices(4, 1) == 8);
  CHECK(slices(4, 10) == 3);
  CHECK(slices(4, 20) == 0);
}

TEST_CASE("Groups of short tasks shrink towards the end") {
  const auto batches = PlanBatches(std::vector<TimedTask>(200, {3}), 2, 2, [](size_t) { return CaseTimes(); });
  REQUIRE(batches.size() < 20);
  CHECK(batches.front().parts.size() == 50);
  CHECK(batches.back().parts.size() == 2);
}

}  // namespace
}  // namespace harrow::scheduler
