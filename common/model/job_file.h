#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/yaml.h"
#include "common/model/suite_file.h"

namespace harrow {

// In either direction.
inline constexpr int kMaxPriority = 1'000'000;

// One run of a job file. What can be checked only against the suites is still Yaml, so that the planner's errors
// point into the file. Placeholders are filled in all of it but `params`.
struct RunFile {
  Yaml source;
  // The id is empty if the file gives none, and there are no stages yet.
  plan::RunPlan plan;
  std::vector<Yaml> suites;
  std::vector<Yaml> needs;
  Yaml params;
  Yaml matrix;
  Yaml lists;
  Yaml models;
  Yaml exclude;
  Yaml runner;
  Yaml baseline;
  Yaml against;
  std::vector<Yaml> expect;
  plan::Requirements requirements;
};

struct JobFile {
  // Without runs. The name is empty if the file gives none.
  plan::JobPlan plan;
  std::vector<RunFile> runs;
  Yaml declared_params;
  Names overridden_params;
  // Those, overrides included, that no placeholder uses.
  Names unreferenced_params;
};

// `overrides` are laid over the file's params; the planner checks that each is known to the job or to a suite.
JobFile ParseJobFile(std::string_view text, const std::string& file_name, const Values& overrides);

// Whether a run's `suite` is a folder to push, not the name of a stored suite.
bool IsFolderReference(std::string_view suite);

// Refuses a name that could not be used to refer to the job.
void CheckJobName(const std::string& name);

}  // namespace harrow
