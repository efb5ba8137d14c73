// Plays one job through the real scheduler on simulated time, and prints how many seconds it took.
//
//   harrow-schedule-replay CARDS < TASKS
//
// Each line is a task: the number of its stage, its expected seconds or 0 for none, and the seconds that it takes.

#include <fmt/core.h>

#include <algorithm>
#include <iostream>

#include "coordinator/scheduler/rehearsal.h"

namespace harrow::scheduler {
namespace {

absl::Duration Replay(int cards, std::istream& tasks) {
  Rehearsal rehearsal;
  for (int card = 0; card < cards; ++card) rehearsal.hosts["host"].push_back({.id = std::to_string(card)});
  std::vector<absl::Duration> lengths;
  size_t stage = 0;
  for (double expected = 0, seconds = 0; tasks >> stage >> expected >> seconds;) {
    if (stage >= rehearsal.parts.size()) rehearsal.parts.resize(stage + 1);
    rehearsal.parts[stage].tasks.push_back(
        {std::ssize(lengths), expected > 0 ? absl::Seconds(expected) : kUnknownTime});
    lengths.push_back(absl::Seconds(seconds));
  }
  StageId id = 0;
  for (Rehearsal::Part& part : rehearsal.parts) part.spec.id = ++id;
  rehearsal.length = [&](const Lease& lease) { return lengths.at(lease.task.value_or(-1)); };
  absl::Duration last;
  for (const auto& [part, end] : Play(std::move(rehearsal)).ends) last = std::max(last, end);
  return last;
}

}  // namespace
}  // namespace harrow::scheduler

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: harrow-schedule-replay CARDS < TASKS");
  fmt::print("{}\n", absl::ToDoubleSeconds(harrow::scheduler::Replay(std::stoi(argv[1]), std::cin)));
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
