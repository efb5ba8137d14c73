#include "coordinator/query/settings.h"

#include <absl/strings/str_join.h>

#include <map>
#include <set>

#include "coordinator/planning/stage.h"
#include "coordinator/store/results.h"

namespace harrow::query {
namespace {

// Runs or hosts may differ within a job.
using Settings = std::map<std::string, std::set<std::string>>;

template <typename Map>
void AddSettings(const Map& values, Settings& settings) {
  for (const auto& [name, value] : values) {
    if (!value.empty()) settings[name].insert(value);
  }
}

Settings ParamsOf(const store::JobRecord& job) {
  Settings params;
  AddSettings(job.plan.params(), params);
  for (int run = 0; run < job.plan.runs_size(); ++run) {
    AddSettings(job.runs[run].handoff.outputs(), params);
    for (int stage = 0; stage < job.plan.runs(run).stages_size(); ++stage) {
      AddSettings(planning::SetUpStage(job, run, stage).params, params);
    }
  }
  return params;
}

Settings VersionsOf(store::Database& db, JobId job) {
  Settings versions;
  for (const v1::Host& host : store::HostsOf(db, job)) {
    AddSettings(host.package_versions(), versions);
    for (const std::string& driver : host.driver_versions()) versions["driver"].insert(driver);
  }
  return versions;
}

void AddDifferences(Settings before, Settings after, google::protobuf::RepeatedPtrField<v1::Difference>& differences) {
  for (const auto& [name, values] : before) after[name];
  for (const auto& [name, values] : after) {
    if (before[name] == values) continue;
    v1::Difference& difference = *differences.Add();
    difference.set_name(name);
    difference.set_old_value(absl::StrJoin(before[name], ", "));
    difference.set_new_value(absl::StrJoin(values, ", "));
  }
}

}  // namespace

void AddDifferentSettings(store::Database& db, const store::JobRecord& before, const store::JobRecord& after,
                          v1::CompareJobsResponse& comparison) {
  AddDifferences(ParamsOf(before), ParamsOf(after), *comparison.mutable_params());
  AddDifferences(VersionsOf(db, before.id), VersionsOf(db, after.id), *comparison.mutable_versions());
}

}  // namespace harrow::query
