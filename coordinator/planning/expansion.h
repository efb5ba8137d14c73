#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/model/job_file.h"

// From a run's `matrix`, `list`, `models` and `exclude` to what each of its suites runs.
namespace harrow::planning {

struct Expansion {
  struct Model {
    std::string name;
    std::string list;
  };
  Names variants;
  std::vector<Model> models;
  // In place of the models, if the suite has yet to list them.
  std::optional<plan::StagePlan::Discovery> discovery;

  bool IsEmpty() const { return models.empty() && !discovery; }
};

// One for each suite. A suite can be left with no models, but not all of them.
std::vector<Expansion> Expand(const RunFile& run, std::span<const Suite* const> suites);

}  // namespace harrow::planning
