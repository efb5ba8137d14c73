#include "cli/commands/import/e2eshark_tree.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>

#include "common/base/paths.h"

namespace harrow::cli {
namespace {

// "hf-fill-mask-shard", or "vai-int8-p0p1-shard2".
bool IsNamedAsShard(const std::string& name) {
  return name.substr(0, name.find_last_not_of("0123456789") + 1).ends_with("-shard");
}

bool IsMergedReports(const fs::path& folder) {
  return absl::StrContains(folder.filename().string(), "combined-reports");
}

// The published tree has a folder for each list beside the merged one, whatever the list is called.
bool LiesBesideMergedReports(const fs::path& folder) {
  std::error_code unreadable;
  const fs::directory_iterator siblings(folder.parent_path(), unreadable);
  return std::any_of(begin(siblings), end(siblings), IsMergedReports);
}

}  // namespace

bool IsE2esharkSideFile(const fs::path& path) {
  static constexpr std::array kEndings = {"metadata.json", "benchmark.json", "comparison.json",      "comparison.md",
                                          "timereport.md", "readme.md",      "compilation_errors.md"};
  const std::string name = path.filename().string();
  return name.starts_with("duplicates") || path.parent_path().parent_path().filename() == "run" ||
         std::ranges::any_of(kEndings, [&](const char* ending) { return name.ends_with(ending); });
}

std::string ShardOf(const fs::path& result_file) {
  if (IsNamedAsShard(result_file.stem())) return result_file.stem();
  const fs::path folder = fs::absolute(result_file).lexically_normal().parent_path();
  if (IsMergedReports(folder)) return "";
  return IsNamedAsShard(folder.filename()) || LiesBesideMergedReports(folder) ? folder.filename().string() : "";
}

void AttachMetadata(const fs::path& result_file, v1::ImportJobRequest::Task& task) {
  const std::string name = "run/" + task.model() + "/metadata.json";
  const fs::path path = result_file.parent_path() / name;
  if (std::error_code absent; IsContainedPath(name) && fs::is_regular_file(path, absent)) {
    (*task.mutable_files())[name] = ReadFile(path);
  }
}

}  // namespace harrow::cli
