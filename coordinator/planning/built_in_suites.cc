#include "coordinator/planning/built_in_suites.h"

#include <map>
#include <string_view>

namespace harrow::planning {
namespace {

std::vector<PackedSuite> PackBuiltInSuites() {
  static const std::map<std::string_view, std::string_view> kFiles = {
#include <set>

#include "built_in_suites.inc"  // By SUITE/PATH.
  };
  std::map<std::string_view, v1::SuiteFolder> folders;
  for (const auto& [path, content] : kFiles) {
    const size_t slash = path.find('/');
    v1::SuiteFolder::File& file = *folders[path.substr(0, slash)].add_files();
    file.set_path(std::string(path.substr(slash + 1)));
    file.set_content(std::string(content));
    file.set_executable(content.starts_with("#!"));
  }
  std::vector<PackedSuite> suites;
  suites.reserve(folders.size());
  for (const auto& [name, folder] : folders) suites.push_back(PackSuite(folder));
  return suites;
}

}  // namespace

const std::vector<PackedSuite>& BuiltInSuites() {
  static const std::vector<PackedSuite> kSuites = PackBuiltInSuites();
  return kSuites;
}

void StoreBuiltInFiles(const plan::JobPlan& job, const store::Blobs& blobs) {
  std::set<std::string_view> versions;
  for (const plan::RunPlan& run : job.runs()) {
    for (const plan::StagePlan& stage : run.stages()) versions.insert(stage.suite().version());
  }
  for (const auto& [suite, blob] : BuiltInSuites()) {
    if (versions.contains(suite.spec.version())) blobs.Put(blob);
  }
}

}  // namespace harrow::planning
