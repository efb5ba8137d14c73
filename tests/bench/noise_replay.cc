// Replays recorded nights through the real verdict, and prints how often it cries wolf and how often it misses one.
// It takes a CSV of `date,model,time_ms` in order of date, and exits 1 if a target is missed.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/formats/csv.h"
#include "coordinator/verdict/task.h"

namespace harrow::verdict {
namespace {

constexpr double kMaxFalseAlarms = 0.7;
constexpr double kMinCaught = 95;
constexpr double kPlantedSlowdown = 1.2;

double MedianOfThree(std::span<const double> values) {
  return std::clamp(values[0], std::min(values[1], values[2]), std::max(values[1], values[2]));
}

Attempt Measured(double time) {
  Attempt attempt = {.outcome = v1::OUTCOME_PASS, .cases = {v1::Case()}};
  attempt.cases[0].set_outcome(v1::OUTCOME_PASS);
  (*attempt.cases[0].mutable_metrics())["time_ms"] = time;
  return attempt;
}

struct Tally {
  int rerun = 0;
  int slower = 0;

  void Judge(std::span<const double> history, double first, double second) {
    Background background;
    background.references[""]["time_ms"] = {.norm = NormOf(history)};
    std::vector attempts = {Measured(first)};
    if (WantsRerun(attempts, 1, absl::ZeroDuration(), background)) {
      ++rerun;
      attempts.push_back(Measured(second));
    }
    if (verdict::Judge(attempts, background).verdict == v1::VERDICT_SLOWER) ++slower;
  }
};

int Replay(const fs::path& file) {
  std::map<std::string, std::vector<double>> models;
  for (const auto& [line, cells] : ParseCsv(DecodeText(ReadFile(file)), ',')) {
    if (cells.at(0) != "date") models[cells.at(1)].push_back(std::stod(cells.at(2)));
  }
  int points = 0;
  int five_percent_alarms = 0;
  Tally unchanged;
  Tally planted;
  for (const auto& [model, times] : models) {
    const std::span<const double> series = times;
    for (size_t i = 10; i + 4 < series.size(); ++i) {
      // Where the nights after are like the nights before, nothing had changed.
      if (std::abs(MedianOfThree(series.subspan(i + 2)) / MedianOfThree(series.subspan(i - 3)) - 1) > 0.03) continue;
      ++points;
      if (series[i] > 1.05 * series[i - 1]) ++five_percent_alarms;
      unchanged.Judge(series.first(i), series[i], series[i + 1]);
      planted.Judge(series.first(i), kPlantedSlowdown * series[i], kPlantedSlowdown * series[i + 1]);
    }
  }
  const auto percent = [&](int count) { return 100.0 * count / points; };
  fmt::print("points: {}\n", points);
  fmt::print("false alarms of a 5% rule: {:.2f}%\n", percent(five_percent_alarms));
  fmt::print("false alarms: {:.2f}% (target: at most {}%)\n", percent(unchanged.slower), kMaxFalseAlarms);
  fmt::print("20% slowdowns caught: {:.2f}% (target: at least {}%)\n", percent(planted.slower), kMinCaught);
  fmt::print("reruns: {:.2f}%\n", percent(unchanged.rerun));
  return percent(unchanged.slower) <= kMaxFalseAlarms && percent(planted.slower) >= kMinCaught ? 0 : 1;
}

}  // namespace
}  // namespace harrow::verdict

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: harrow-noise-replay TIMES.csv");
  return harrow::verdict::Replay(argv[1]);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
