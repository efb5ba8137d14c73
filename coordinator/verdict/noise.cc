#include "coordinator/verdict/noise.h"

#include <algorithm>
#include <cmath>
#include <vector>

namespace harrow::verdict {
namespace {

constexpr double kWobblesTolerated = 2.5;

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

}  // namespace

bool Norm::IsWorse(double value, bool lower_is_better) const {
  return lower_is_better ? value > usual * (1 + tolerance) : value * (1 + tolerance) < usual;
}

Norm NormOf(std::span<const double> history) {
  history = history.last(std::min(history.size(), kMaxHistory));
  const auto latest = history.last(std::min(history.size(), kMinHistory));
  Norm norm = {.usual = Median({latest.begin(), latest.end()})};

  std::vector<double> wobbles;
  for (size_t i = 1; i < history.size(); ++i) wobbles.push_back(std::abs(std::log(history[i] / history[i - 1])));
  // One odd value makes two wobbles, which must not be the median.
  if (wobbles.size() > 4) norm.tolerance = std::max(kMinTolerance, kWobblesTolerated * Median(wobbles));
  return norm;
}

}  // namespace harrow::verdict
