#include "agent/execution/artifacts.h"

#include <fnmatch.h>

#include <algorithm>
#include <span>

#include "agent/storage/task_files.h"
#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::agent {
namespace {

constexpr size_t kMaxArtifacts = 10'000;

bool MatchesParts(std::span<const std::string_view> pattern, std::span<const std::string_view> path) {
  if (pattern.empty()) return true;
  if (path.empty()) return false;
  if (pattern[0] == "**") return MatchesParts(pattern.subspan(1), path) || MatchesParts(pattern, path.subspan(1));
  return fnmatch(std::string(pattern[0]).c_str(), std::string(path[0]).c_str(), 0) == 0 &&
         MatchesParts(pattern.subspan(1), path.subspan(1));
}

// Nothing if it cannot or may not be read.
std::optional<v1::Artifact> DescribeArtifact(const fs::path& directory, const std::string& path) try {
  const std::optional<File> file = OpenTaskFile(directory, path);
  if (!file) return std::nullopt;
  v1::Artifact artifact;
  artifact.set_path(path);
  artifact.set_size(file->Size());
  artifact.set_digest(DigestOfFile(ProcPathOf(*file)));
  artifact.set_executable((fs::status(ProcPathOf(*file)).permissions() & fs::perms::owner_exec) != fs::perms::none);
  return artifact;
} catch (const PermissionDenied&) {
  return std::nullopt;
} catch (const std::system_error& error) {
  if (error.code() != std::errc::permission_denied) throw;
  return std::nullopt;
}

}  // namespace

bool MatchesPattern(std::string_view pattern, std::string_view path) {
  return MatchesParts(Split(pattern, '/'), Split(path, '/'));
}

FoundArtifacts FindArtifacts(const fs::path& directory, const Names& patterns) {
  FoundArtifacts found;
  if (patterns.empty() || !fs::is_directory(fs::symlink_status(directory))) return found;
  for (const auto& entry : fs::recursive_directory_iterator(directory, fs::directory_options::skip_permission_denied)) {
    const std::string path = entry.path().lexically_relative(directory).string();
    const auto matches = [&](const std::string& pattern) { return MatchesPattern(pattern, path); };
    if (!fs::is_regular_file(entry.symlink_status()) || std::ranges::none_of(patterns, matches)) continue;
    const bool may_keep = found.artifacts.size() < kMaxArtifacts && ValidUtf8(path) == path;
    if (const auto artifact = may_keep ? DescribeArtifact(directory, path) : std::nullopt) {
      found.artifacts.push_back(*artifact);
    } else {
      ++found.left_out;
    }
  }
  std::ranges::sort(found.artifacts, {}, &v1::Artifact::path);
  return found;
}

}  // namespace harrow::agent
