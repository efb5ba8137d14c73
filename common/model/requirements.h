#pragma once

#include <string>

#include "common/base/yaml.h"
#include "harrow/storage/v1/plan.pb.h"

// The devices, memory and time that a task asks for.
namespace harrow {

namespace plan = storage::v1;

// Reads whichever of `devices`, `card_memory`, `timeout` and `memory_limit` the map has.
plan::Requirements ParseRequirements(const Yaml& map);

bool Covers(const plan::SuiteSpec::Override& entry, const std::string& model);

// With every field set. What a discovered list asks for goes over the suite's own, and under its overrides.
plan::Requirements RequirementsOf(const plan::SuiteSpec& suite, const std::string& model,
                                  const plan::Requirements& listed = plan::Requirements::default_instance());

// Lays a run's over the suite's own. The suite's overrides still go over both.
void AddRequirements(const plan::Requirements& of_run, plan::SuiteSpec& suite);

// Of any of its models.
absl::Duration LongestTimeout(const plan::SuiteSpec& suite);

}  // namespace harrow
