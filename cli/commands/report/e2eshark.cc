#include "cli/commands/report/e2eshark.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/report/duplicates.h"
#include "cli/commands/report/e2eshark_summary.h"
#include "cli/commands/report/markup.h"
#include "common/base/paths.h"
#include "common/base/times.h"

namespace harrow::cli::report {
namespace {

constexpr std::string_view kMergedFolder = "hf_combined-reports";

std::string BackendOf(const Group& group) {
  return group.variant.contains("backend") ? group.variant.at("backend") : "unknown";
}

// What the hosts of this group's results had installed, and the params that pin a version.
std::map<std::string, std::set<std::string>> VersionsOf(const v1::Job& job, const Group& group) {
  std::map<std::string, std::set<std::string>> versions;
  // Other params may hold paths and addresses, and this tree is published.
  for (const auto& [name, value] : job.is_imported() ? job.params() : group.suite->params()) {
    const bool is_pin = job.is_imported() || absl::StrContains(name, "version") || absl::StrContains(name, "commit");
    if (is_pin && !value.empty()) versions[name].insert(value);
  }
  const std::string prefix = group.suite->name() + '/';
  for (const v1::Host& host : job.hosts()) {
    if (std::ranges::find(group.results, host.agent(), &v1::Result::agent) == group.results.end()) continue;
    for (const std::string& driver : host.driver_versions()) versions["driver"].insert(driver);
    for (const auto& [package, version] : host.package_versions()) {
      if (package.starts_with(prefix)) versions[package.substr(prefix.size())].insert(version);
    }
  }
  return versions;
}

std::string RunDetails(const Report& report, const Group& group) {
  const v1::Job& job = report.job();
  std::string text = fmt::format("Harrow job {} {} {}.\n\n", job.id(), Code(job.name()), Prose(report.Ending()));
  if (!group.run->arch().empty()) text += fmt::format("- Architecture: {}\n", Code(group.run->arch()));
  const auto versions = VersionsOf(job, group);
  for (const auto& [name, values] : versions) {
    text += fmt::format("- {}: {}\n", Code(name), Code(absl::StrJoin(values, ", ")));
  }
  return versions.empty() ? text + "- No versions were recorded.\n" : text;
}

void WriteBackend(Client& client, const Report& report, const Group& group, const fs::path& folder) {
  std::map<std::string, Models> lists;
  for (const v1::Result& result : group.results) lists[result.list()].push_back(&result);
  const std::string warnings = Warnings(report.Caveats());
  const std::string details = RunDetails(report, group);
  const auto write = [&](const fs::path& place, const Models& models, size_t unfinished) {
    CreateFile(place / "summary.md").Write(warnings + StageSummary(models, unfinished, details));
    CreateFile(place / "summary.json").Write(StatusJson(models));
  };
  // Upstream's orders: a list ignores case, and the merged report goes list by list and does not.
  Models merged;
  for (auto& [list, models] : lists) {
    std::ranges::sort(models, {}, &v1::Result::model);
    merged.insert(merged.end(), models.begin(), models.end());
    std::ranges::stable_sort(models, {}, [](const v1::Result* r) { return absl::AsciiStrToLower(r->model()); });
    if (!list.empty()) write(folder / PathComponent(list == kMergedFolder ? list + "-list" : list), models, 0);
  }
  write(folder / kMergedFolder, merged, group.unfinished);
  const Duplicates duplicates = FindDuplicates(client, report, merged);
  CreateFile(folder / kMergedFolder / "duplicates.json").Write(duplicates.Json());
  CreateFile(folder / kMergedFolder / "duplicates.md").Write(warnings + duplicates.Markdown());
}

}  // namespace

fs::path WriteE2eshark(Client& client, const Report& report, const fs::path& folder) {
  const std::vector<const Group*> groups = report.GroupsIn(v1::RESULT_FORMAT_E2ESHARK_JSON);
  fs::path root = folder / absl::FormatTime("%Y-%m-%d", FromProto(report.job().submitted_at()), absl::UTCTimeZone());
  for (const Group* group : groups) {
    const std::string backend = BackendOf(*group);
    const bool is_shared = std::ranges::count(groups, backend, [](const Group* g) { return BackendOf(*g); }) > 1;
    const std::string name = is_shared ? backend + '-' + Qualifier(*group, {"backend"}) : backend;
    WriteBackend(client, report, *group, root / "ci_reports_onnx/hf" / PathComponent(name));
  }
  return root;
}

}  // namespace harrow::cli::report
