#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "common/model/measurement.h"
#include "harrow/storage/v1/plan.pb.h"

// A *worsening* is the logarithm of the ratio of two values, with the sign that makes worse positive.
namespace harrow::verdict {

struct Metric {
  static constexpr double kUsualTolerance = 0.03;

  bool lower_is_better = true;
  // As a fraction, if the suite gives one.
  std::optional<double> own_tolerance;

  double tolerance() const { return own_tolerance.value_or(kUsualTolerance); }

  // Both must be above 0.
  double Worsening(double from, double to) const;
  // Between a worsening and the change that people are shown, such as -0.05 for a throughput that fell by 5%.
  double ChangeOf(double worsening) const;
  double WorseningOf(double change) const { return Worsening(1, 1 + change); }
};

// Those that the suite judges.
std::map<std::string, Metric> MetricsOf(const storage::v1::SuiteSpec& suite);

bool Exceeds(double worsening, double fraction);

// There must be a value.
double Median(std::vector<double> values);

}  // namespace harrow::verdict
