// Plays jobs that are measured in pairs through the real verdict, on simulated cards, and prints what it caught as one
// JSON object.

#include <fmt/core.h>

#include <cmath>
#include <deque>
#include <random>

#include "coordinator/verdict/geomean.h"
#include "coordinator/verdict/slowdown.h"

namespace harrow::verdict {
namespace {

constexpr int kMetricsInJob = 1000;
constexpr StageId kOldSide = 1;

class Lab {
 public:
  // One task, from its first turn to its result.
  v1::Measurement Measure(double slowdown) {
    const MetricBackground background = {
        .tasks_in_job = kMetricsInJob, .metrics = {{"time", {}}}, .against = {{kOldSide}}};
    const double minutes_each = Between(1, 10);
    std::deque<v1::Case> rows;
    std::vector<Turn> turns;
    double speed = 0;
    double drift = 0;
    for (NextTurn next = {kOldSide}; true;) {
      // Whenever the device is given up, the task goes on on another card.
      if (!next.keeps_device) {
        speed = Between(0.95, 1.05);
        drift = std::pow(Between(0, 1) < 0.5 ? 1.05 : 1 / 1.05, minutes_each / 60);
      }
      speed *= drift;
      const double luck = (1 + noise_(random_)) * (Between(0, 1) < 0.02 ? 1.3 : 1);
      v1::Case& row = rows.emplace_back();
      row.set_outcome(v1::OUTCOME_PASS);
      (*row.mutable_metrics())["time"] = 100 * speed * luck * (next.is_old ? 1 : 1 + slowdown);
      turns.push_back({.old_side = next.is_old ? kOldSide : 0, .follows = next.keeps_device, .cases = {&row, 1}});
      const MetricJudgement judgement = JudgeMetrics(turns, background);
      if (!judgement.turn) return judgement.cases.at("").measurements.front();
      next = *judgement.turn;
    }
  }

 private:
  double Between(double low, double high) { return std::uniform_real_distribution(low, high)(random_); }

  std::mt19937_64 random_{1};  // NOLINT(cert-msc32-c, cert-msc51-cpp): the figures must repeat.
  std::normal_distribution<double> noise_{0, 0.01};
};

struct Outcome {
  double slower = 0;
  double pairs = 0;
  // The share of intervals that hold the truth.
  double covered = 0;
  bool is_geomean_slower = false;
};

Outcome Play(Lab& lab, int tasks, double slowdown) {
  Outcome outcome;
  std::deque<v1::Measurement> measurements;
  std::vector<ModelSample> models;
  for (int task = 0; task < tasks; ++task) {
    const v1::Measurement& one = measurements.emplace_back(lab.Measure(slowdown));
    models.push_back({{&one}, true});
    outcome.slower += one.finding() == v1::FINDING_SLOWER ? 1.0 / tasks : 0;
    outcome.pairs += static_cast<double>(one.pairs().count()) / tasks;
    outcome.covered += one.pairs().low() <= slowdown && slowdown <= one.pairs().high() ? 1.0 / tasks : 0;
  }
  outcome.is_geomean_slower =
      JudgeGeomean(models, {}, 1).value_or(v1::GeomeanVerdict()).finding() == v1::FINDING_SLOWER;
  return outcome;
}

void Simulate(int jobs) {
  constexpr int kTrials = 100;
  constexpr int kModelsInSuite = 40;
  Lab lab;
  int red = 0;
  double pairs = 0;
  for (int job = 0; job < jobs; ++job) {
    const Outcome unchanged = Play(lab, kMetricsInJob, 0);
    red += static_cast<int>(unchanged.slower > 0 || unchanged.is_geomean_slower);
    pairs += unchanged.pairs / jobs;
  }
  int geomeans = 0;
  for (int job = 0; job < kTrials; ++job) {
    geomeans += static_cast<int>(Play(lab, kModelsInSuite, 0.02).is_geomean_slower);
  }
  const Outcome five = Play(lab, 2 * kMetricsInJob, 0.05);
  const Outcome ten = Play(lab, 2 * kMetricsInJob, 0.1);
  fmt::print(
      R"({{"red": {}, "pairs": {}, "five": {}, "pairs_five": {}, "covered": {}, "ten": {}, "pairs_ten": {}, "geomean": {}}})",
      static_cast<double>(red) / jobs, pairs, five.slower, five.pairs, five.covered, ten.slower, ten.pairs,
      static_cast<double>(geomeans) / kTrials);
}

}  // namespace
}  // namespace harrow::verdict

int main(int argc, char** argv) try {
  if (argc != 2) throw std::invalid_argument("usage: harrow-pairs-simulation UNCHANGED_JOBS");
  harrow::verdict::Simulate(std::stoi(argv[1]));
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 2;
}
