#include "coordinator/verdict/metric.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace harrow::verdict {

double Metric::Worsening(double from, double to) const {
  return lower_is_better ? std::log(to) - std::log(from) : std::log(from) - std::log(to);
}

double Metric::ChangeOf(double worsening) const { return std::expm1(lower_is_better ? worsening : -worsening); }

std::map<std::string, Metric> MetricsOf(const storage::v1::SuiteSpec& suite) {
  std::map<std::string, Metric> metrics;
  for (const auto& [name, lower_is_better] : suite.lower_is_better()) {
    metrics[name].lower_is_better = lower_is_better;
    if (suite.tolerances().contains(name)) metrics[name].own_tolerance = suite.tolerances().at(name);
  }
  return metrics;
}

bool Exceeds(double worsening, double fraction) {
  // Or 110 might exceed 100 by more than 10%.
  constexpr double kRounding = 1e-9;
  return worsening > std::log1p(fraction) + kRounding;
}

double Median(std::vector<double> values) {
  std::ranges::sort(values);
  return std::midpoint(values[(values.size() - 1) / 2], values[values.size() / 2]);
}

}  // namespace harrow::verdict
