#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "coordinator/verdict/metric.h"

// Whether one metric has got worse over many models, by too little for any one of them to show it.
namespace harrow::verdict {

// One model's measurements of the metric, from all of its cases.
struct ModelSample {
  std::vector<const v1::Measurement*> measurements;
  // Its pairs were run whatever it looked like, so they stand for the others'.
  bool is_impartial = false;
};

// Only the finding, the estimate and `is_paired` are set. Absent for too few models. `geomeans` is how many share one
// allowance for false alarms.
std::optional<v1::GeomeanVerdict> JudgeGeomean(std::span<const ModelSample> models, const Metric& metric,
                                               size_t geomeans);

}  // namespace harrow::verdict
