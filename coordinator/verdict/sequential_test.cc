#include "coordinator/verdict/sequential_test.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <vector>

namespace harrow::verdict {
namespace {

using Sample = std::span<const double>;

constexpr size_t kFewestToClear = 2;
constexpr size_t kFewestToBlame = 4;
// A slowdown that is real, but close to the tolerance, gets so many to fall on one side of it.
constexpr size_t kPairsForCloseCall = 12;
constexpr size_t kPairsBetweenLateLooks = 4;
// The chance of a false alarm that all of a job's metrics share.
constexpr double kFalseAlarms = 0.004;
// To be cleared, a metric must be so many times likelier as it looks than slower by so many tolerances.
constexpr double kOddsToClear = 15;
constexpr double kTolerancesRuledOut = 5.0 / 3;
// And its interval must end within so many.
constexpr double kTolerancesInInterval = 2.5;
// An interval holds the sizes that are at most so many times less likely than the estimate.
constexpr double kOddsAtEdge = 12;

// What the worsenings are taken to scatter like.
enum class Scatter : std::uint8_t {
  // A normal noise of any size, and now and then a wild value.
  kAny,
  // The same, but the noise is probably near 1% for each run. Only this makes two pairs enough.
  kUsual,
  // Many runs of either side are held up by the same amount, as when a neighbour takes half of a core.
  kHeldUp,
};

double NormalDensity(double error, double noise) {
  return std::exp(-error * error / (2 * noise * noise)) * std::numbers::inv_sqrtpi / (std::numbers::sqrt2 * noise);
}

double WildDensity(double error) {
  constexpr double kWidth = 0.2;
  return kWidth * std::numbers::inv_pi / (kWidth * kWidth + error * error);
}

// `size` is the true worsening, or for kHeldUp, the delay of a sample that is truly unchanged.
double Density(double worsening, double size, double noise, Scatter scatter) {
  if (scatter != Scatter::kHeldUp) {
    return 0.96 * NormalDensity(worsening - size, noise) + 0.04 * WildDensity(worsening - size);
  }
  return 0.6 * NormalDensity(worsening, noise) + 0.18 * NormalDensity(std::abs(worsening) - size, noise) +
         0.04 * WildDensity(worsening);
}

double LogWeight(double noise, Scatter scatter) {
  if (scatter != Scatter::kUsual) return scatter == Scatter::kAny ? 0 : std::log(0.1);
  const double distance = std::log(noise / 0.014) / 0.8;
  return std::log(std::exp(-distance * distance / 2) + 0.05);
}

double LogSum(double a, double b) { return std::max(a, b) + std::log1p(std::exp(-std::abs(a - b))); }

double LogLikelihood(Sample sample, double size, Scatter scatter) {
  constexpr std::array kNoises = {0.003, 0.0045, 0.007, 0.01, 0.015, 0.023, 0.034, 0.05, 0.077, 0.12, 0.17, 0.26, 0.39};
  double sum = -HUGE_VAL;
  for (const double noise : kNoises) {
    double term = LogWeight(noise, scatter);
    for (const double worsening : sample) term += std::log(Density(worsening, size, noise, scatter));
    sum = LogSum(sum, term);
  }
  return sum;
}

// The mean of those that are not wild.
double CentreOf(Sample sample) {
  const double median = Median({sample.begin(), sample.end()});
  std::vector<double> distances;
  for (const double worsening : sample) distances.push_back(std::abs(worsening - median));
  const double reach = std::max(0.05, 4.5 * Median(distances));
  double sum = 0;
  double count = 0;
  for (const double worsening : sample) {
    if (std::abs(worsening - median) > reach) continue;
    sum += worsening;
    ++count;
  }
  return sum / count;
}

// `side` is -1 for the interval's lower end, and 1 for its upper.
double EdgeOf(Sample sample, int side) {
  const double centre = CentreOf(sample);
  const double unlikely = LogLikelihood(sample, centre, Scatter::kAny) - std::log(kOddsAtEdge);
  double within = 0;
  double beyond = 2;
  for (int step = 0; step < 14; ++step) {
    const double middle = (within + beyond) / 2;
    (LogLikelihood(sample, centre + side * middle, Scatter::kAny) > unlikely ? within : beyond) = middle;
  }
  return centre + side * beyond;
}

bool ShowsNoSlowdown(Sample sample, double tolerance) {
  if (sample.size() < kFewestToClear) return false;
  const double centre = CentreOf(sample);
  if (Exceeds(centre, tolerance)) return false;
  const auto rules_out = [&](double tolerances, Scatter scatter, double odds) {
    const double size = tolerances * std::log1p(tolerance);
    return LogLikelihood(sample, centre, scatter) - LogLikelihood(sample, size, scatter) >= std::log(odds);
  };
  return rules_out(kTolerancesRuledOut, Scatter::kUsual, kOddsToClear) &&
         rules_out(kTolerancesInInterval, Scatter::kAny, kOddsAtEdge);
}

}  // namespace

bool ShowsSlowdown(Sample worsenings, double tolerance, size_t tests) {
  if (worsenings.size() < kFewestToBlame) return false;
  const double centre = CentreOf(worsenings);
  if (!Exceeds(centre, tolerance)) return false;
  const double unchanged =
      LogSum(LogLikelihood(worsenings, 0, Scatter::kAny), LogLikelihood(worsenings, centre, Scatter::kHeldUp));
  return LogLikelihood(worsenings, centre, Scatter::kAny) - unchanged >=
         std::log(static_cast<double>(tests) / kFalseAlarms);
}

v1::Finding TestPairs(Sample worsenings, double tolerance, size_t tests) {
  const size_t pairs = worsenings.size();
  if (pairs > kPairsForCloseCall && pairs % kPairsBetweenLateLooks != 0) return v1::FINDING_UNSPECIFIED;
  if (ShowsNoSlowdown(worsenings, tolerance)) return v1::FINDING_STEADY;
  if (ShowsSlowdown(worsenings, tolerance, tests) &&
      (pairs >= kPairsForCloseCall || Exceeds(EdgeOf(worsenings, -1), tolerance))) {
    return v1::FINDING_SLOWER;
  }
  if (pairs < kPairsForCloseCall) return v1::FINDING_UNSPECIFIED;
  // The further it has come, the more it must point to a slowdown to go on.
  const double at_least = EdgeOf(worsenings, -1);
  const bool is_hopeless = pairs < kMaxPairs / 2 ? Exceeds(-at_least, tolerance) : at_least < 0;
  return is_hopeless || pairs >= kMaxPairs ? v1::FINDING_TOO_NOISY : v1::FINDING_UNSPECIFIED;
}

v1::Estimate EstimateOf(Sample worsenings, const Metric& metric) {
  const std::array edges = {metric.ChangeOf(EdgeOf(worsenings, -1)), metric.ChangeOf(EdgeOf(worsenings, 1))};
  v1::Estimate estimate;
  estimate.set_change(metric.ChangeOf(CentreOf(worsenings)));
  estimate.set_low(std::ranges::min(edges));
  estimate.set_high(std::ranges::max(edges));
  estimate.set_count(worsenings.size());
  return estimate;
}

}  // namespace harrow::verdict
