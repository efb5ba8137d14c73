// Replays recorded nights through the real verdict by history alone, and prints how often it cries wolf and how often
// it misses one. It takes a CSV of `date,model,time_ms` in order of date, and exits 1 if a target is missed.

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "common/base/files.h"
#include "common/base/text.h"
#include "common/formats/csv.h"
#include "coordinator/verdict/level.h"
#include "coordinator/verdict/slowdown.h"

namespace harrow::verdict {
namespace {

constexpr double kMaxFailed = 0.5;
constexpr double kMaxShown = 0.8;
constexpr double kMinCaught = 90;
constexpr double kPlantedSlowdown = 1.1;
// Between the medians of three nights: less is quiet, and more is a lasting step.
constexpr double kStep = 0.03;

struct Series {
  Names dates;
  std::vector<double> times;

  double MedianFrom(size_t first) const { return Median({times[first], times[first + 1], times[first + 2]}); }
};

// One model's jobs, as the coordinator would keep them.
class Nightly {
 public:
  v1::Measurement Judge(double first, double rerun) const {
    MetricBackground background = {.job = std::ssize(history_) + 1, .metrics = {{"time", {}}}};
    background.old_side_in = [](JobId) { return OldSide{.obstacle = "it is only a record"}; };
    Reference& reference = background.references[{"", "time"}] = {.level = level()};
    if (!history_.empty()) reference.Follow(history_.back());
    const std::vector<v1::Case> rows = {Timed(first), Timed(rerun)};
    std::vector<Turn> turns = {{.cases = {rows.data(), 1}}};
    if (JudgeMetrics(turns, background).wants_repeat) turns.push_back({.cases = {&rows[1], 1}});
    return JudgeMetrics(turns, background).cases.at("").measurements.front();
  }

  // The record has one value for each night, so that is what history gets.
  void Add(v1::Measurement measurement, double time) {
    measurement.set_value(time);
    history_.push_back({.job = std::ssize(history_) + 1, .measurement = std::move(measurement)});
  }

  // Accepts the typical one of the last three nights.
  void AcceptStep(double median) {
    const auto is_it = [&](const Point& point) { return point.measurement.value() == median; };
    std::ranges::find_if(history_.rbegin(), history_.rend(), is_it)->is_accepted = true;
  }

  std::optional<v1::Level> level() const {
    return LevelAfter(std::span(history_).last(std::min(history_.size(), kMaxHistory)), {});
  }

 private:
  static v1::Case Timed(double time) {
    v1::Case row;
    row.set_outcome(v1::OUTCOME_PASS);
    (*row.mutable_metrics())["time"] = time;
    return row;
  }

  std::vector<Point> history_;
};

struct Tally {
  int points = 0;
  int failed = 0;
  int shown = 0;
  int caught = 0;

  void Print() const {
    fmt::print("  fail the gate: {:.2f}%\n  shown, failing or not: {:.2f}%\n  10% slowdowns shown: {:.2f}%\n",
               Percent(failed), Percent(shown), Percent(caught));
  }
  double Percent(int count) const { return 100.0 * count / points; }
};

// A step is accepted once it has lasted, if it is larger than `accepts` says.
void ReplayQuietPoints(const Series& series, double (*accepts)(const v1::Level&), Tally& tally) {
  const std::vector<double>& times = series.times;
  Nightly nightly;
  for (size_t i = 0; i + 4 < times.size(); ++i) {
    if (const auto level = nightly.level();
        level && series.MedianFrom(i - 3) > level->value() * (1 + accepts(*level))) {
      nightly.AcceptStep(series.MedianFrom(i - 3));
    }
    const v1::Measurement tonight = nightly.Judge(times[i], times[i + 1]);
    if (i >= 10 && std::abs(series.MedianFrom(i + 2) / series.MedianFrom(i - 3) - 1) <= kStep) {
      ++tally.points;
      tally.failed += static_cast<int>(tonight.finding() == v1::FINDING_SLOWER);
      tally.shown += static_cast<int>(tonight.finding() != v1::FINDING_STEADY);
      const v1::Measurement planted = nightly.Judge(kPlantedSlowdown * times[i], kPlantedSlowdown * times[i + 1]);
      tally.caught += static_cast<int>(planted.finding() != v1::FINDING_STEADY);
    }
    nightly.Add(tonight, times[i]);
  }
}

// With a person who accepts only what would stay red: a failure that the next three nights bear out.
void PrintNightsWithWork(const std::map<std::string, Series>& models) {
  std::set<std::string> nights;
  std::set<std::string> red;
  std::map<std::string, std::vector<double>> steps;
  for (const auto& [model, series] : models) {
    const std::vector<double>& times = series.times;
    nights.insert(series.dates.begin(), series.dates.end());
    Nightly nightly;
    for (size_t i = 0; i + 3 < times.size(); ++i) {
      const v1::Measurement tonight = nightly.Judge(times[i], times[i + 1]);
      nightly.Add(tonight, times[i]);
      if (tonight.finding() != v1::FINDING_SLOWER) continue;
      red.insert(series.dates[i]);
      const v1::Level& level = tonight.level();
      if (series.MedianFrom(i + 1) <= level.value() * (1 + level.band())) continue;
      steps[series.dates[i]].push_back(series.MedianFrom(i + 1) / level.value() - 1);
      nightly.AcceptStep(times[i]);
    }
  }
  std::vector<double> sizes;
  for (const auto& [night, of_night] : steps) sizes.insert(sizes.end(), of_night.begin(), of_night.end());
  const auto is_shared = [](const auto& night) { return night.second.size() >= 3; };
  fmt::print("nights: {}\n  red: {}\n  with something to accept: {}, of which {} had steps in three models or more\n",
             nights.size(), red.size(), steps.size(), std::ranges::count_if(steps, is_shared));
  if (!sizes.empty()) fmt::print("  steps: {}, with a median of {:.0f}%\n", sizes.size(), 100 * Median(sizes));
}

int Replay(const fs::path& file) {
  std::map<std::string, Series> models;
  for (const auto& [line, cells] : ParseCsv(DecodeText(ReadFile(file)), ',')) {
    if (cells.at(0) == "date") continue;
    models[cells.at(1)].dates.push_back(cells.at(0));
    models[cells.at(1)].times.push_back(std::stod(cells.at(2)));
  }
  Tally all_steps;
  Tally shown_steps;
  for (const auto& [model, series] : models) {
    ReplayQuietPoints(series, [](const v1::Level&) { return kStep; }, all_steps);
    ReplayQuietPoints(series, [](const v1::Level& level) { return level.band(); }, shown_steps);
  }
  fmt::print("quiet points: {}\nwith each lasting step accepted (targets: at most {}%, at most {}%, at least {}%)\n",
             all_steps.points, kMaxFailed, kMaxShown, kMinCaught);
  all_steps.Print();
  fmt::print("with only the steps beyond the band accepted\n");
  shown_steps.Print();
  PrintNightsWithWork(models);
  const bool is_met = all_steps.Percent(all_steps.failed) <= kMaxFailed &&
                      all_steps.Percent(all_steps.shown) <= kMaxShown &&
                      all_steps.Percent(all_steps.caught) >= kMinCaught;
  return is_met ? 0 : 1;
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
