#include "coordinator/verdict/geomean.h"

#include <algorithm>
#include <numeric>

#include "coordinator/verdict/sequential_test.h"

namespace harrow::verdict {
namespace {

constexpr size_t kFewestModels = 4;
// Of the metric's own tolerance. A machine drifts for all models at once, so history needs more than pairs do.
constexpr double kShareForPairs = 1.0 / 3;
constexpr double kShareForHistory = 1.0 / 2;

std::optional<double> PairedWorsening(const v1::Measurement& measurement, const Metric& metric) {
  if (!measurement.has_pairs()) return std::nullopt;
  return metric.WorseningOf(measurement.pairs().change()) - metric.WorseningOf(measurement.accepted_change());
}

std::optional<double> WorseningOnLevel(const v1::Measurement& measurement, const Metric& metric) {
  if (!measurement.has_level() || measurement.value() <= 0) return std::nullopt;
  return metric.Worsening(LevelOf(measurement), measurement.value());
}

// One for each model, since the cases of one process share their luck.
template <typename Measure>
std::vector<double> WorseningsOf(std::span<const ModelSample> models, const Measure& measure) {
  std::vector<double> of_models;
  for (const ModelSample& model : models) {
    std::vector<double> of_cases;
    for (const v1::Measurement* measurement : model.measurements) {
      if (const std::optional<double> worsening = measure(model, *measurement)) of_cases.push_back(*worsening);
    }
    if (!of_cases.empty()) {
      of_models.push_back(std::reduce(of_cases.begin(), of_cases.end()) / static_cast<double>(of_cases.size()));
    }
  }
  return of_models;
}

}  // namespace

std::optional<v1::GeomeanVerdict> JudgeGeomean(std::span<const ModelSample> models, const Metric& metric,
                                               size_t geomeans) {
  std::vector<double> worsenings = WorseningsOf(models, [&](const ModelSample& model, const v1::Measurement& one) {
    return model.is_impartial ? PairedWorsening(one, metric) : std::nullopt;
  });
  const bool is_paired = worsenings.size() >= kFewestModels;
  if (!is_paired) {
    worsenings = WorseningsOf(
        models, [&](const ModelSample&, const v1::Measurement& one) { return WorseningOnLevel(one, metric); });
  }
  if (worsenings.size() < kFewestModels) return std::nullopt;
  v1::GeomeanVerdict verdict;
  verdict.set_is_paired(is_paired);
  *verdict.mutable_estimate() = EstimateOf(worsenings, metric);
  verdict.set_finding(v1::FINDING_STEADY);
  if (ShowsSlowdown(worsenings, metric.tolerance() * (is_paired ? kShareForPairs : kShareForHistory), geomeans)) {
    verdict.set_finding(is_paired ? v1::FINDING_SLOWER : v1::FINDING_SUSPECT);
  }
  return verdict;
}

}  // namespace harrow::verdict
