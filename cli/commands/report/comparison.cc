#include "cli/commands/report/comparison.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/model/measurement.h"
#include "common/model/words.h"

namespace harrow::cli::report {
namespace {

using Runs = std::vector<const v1::Run*>;

bool HasRun(const Runs& runs, const std::string& id) { return std::ranges::find(runs, id, &v1::Run::id) != runs.end(); }

// A case that is gone has only the old job's run, whose id may differ.
bool Concerns(const Runs& runs, const v1::Change& change) {
  if (change.has_new_result()) return HasRun(runs, change.new_result().run());
  return std::ranges::any_of(runs, [&](const v1::Run* run) {
    return std::ranges::find(run->suites(), change.old_result().suite(), &v1::Run::Suite::name) != run->suites().end();
  });
}

// Without `runs`, the whole job.
void CompareWith(Client& client, const Report& report, uint64_t baseline, const Runs& runs, Comparison& comparison) {
  comparison.baselines.push_back(baseline);
  v1::CompareJobsRequest request;
  request.set_old_job(std::to_string(baseline));
  request.set_new_job(report.Id());
  *request.mutable_filter() = report.filter();
  client.ForEachPage(request, [&](const v1::CompareJobsResponse& page) {
    for (const v1::Change& change : page.changes()) {
      if (runs.empty() || Concerns(runs, change)) comparison.changes.push_back(change);
    }
    for (const v1::Geomean& geomean : page.geomeans()) {
      const bool is_wanted = runs.empty() || HasRun(runs, geomean.run());
      if (is_wanted && !geomean.models().empty()) comparison.geomeans.push_back(geomean);
    }
  });
}

std::string SideOf(const v1::Result& result, const std::string& metric) {
  if (result.metrics().contains(metric)) return fmt::format("{} {:.5g}", metric, result.metrics().at(metric));
  if (BreaksLimit(result)) return result.note();
  return result.outcome() == v1::OUTCOME_FAIL && !result.status().empty() ? result.status() : Word(result.outcome());
}

}  // namespace

std::string Comparison::BaselineNames() const {
  return (baselines.size() == 1 ? "job " : "jobs ") + absl::StrJoin(baselines, ", ");
}

Comparison Compare(Client& client, const Report& report, const std::string& baseline) {
  std::map<uint64_t, Runs> baselines;
  if (!baseline.empty()) baselines[client.GetJob(baseline).id()] = {};
  for (const Group& group : report.groups()) {
    const uint64_t own = group.run->baseline_job_id();
    if (baseline.empty() && own != 0 && !HasRun(baselines[own], group.run->id())) baselines[own].push_back(group.run);
  }
  Comparison comparison;
  for (const auto& [id, runs] : baselines) CompareWith(client, report, id, runs, comparison);
  std::ranges::stable_sort(comparison.changes, {}, &v1::Change::kind);
  return comparison;
}

std::string Before(const v1::Change& change) { return SideOf(change.old_result(), change.metric()); }

std::string After(const v1::Change& change) { return SideOf(change.new_result(), change.metric()); }

std::string Direction(const v1::Geomean& geomean) {
  // Reports show a change to 0.1%.
  if (std::abs(geomean.new_value() / geomean.old_value() - 1) < 0.0005) return "same";
  return (geomean.new_value() < geomean.old_value()) == geomean.lower_is_better() ? "better" : "worse";
}

}  // namespace harrow::cli::report
