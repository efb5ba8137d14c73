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
  if (error.code() != std::errc::permission_denied && error.code() != std::errc::filename_too_long) throw;
  return std::nullopt;
}

bool HoldsSecret(const File& file, const Masker& masker, size_t min_bytes) {
  // The pieces overlap, so that no secret falls between two.
  for (uint64_t offset = 0; offset < file.Size(); offset += kChunkBytes) {
    if (masker.Finds(file.ReadAt(offset, kChunkBytes + masker.longest()), min_bytes)) return true;
  }
  return false;
}

// Nothing if it is binary, or too large to hold.
std::optional<std::string> TextOf(const File& file) {
  if (file.Size() > kMaxFileBytes) return std::nullopt;
  std::string bytes = file.ReadToEnd(kMaxFileBytes);
  if (bytes.find('\0') != std::string::npos || ValidUtf8(bytes) != bytes) return std::nullopt;
  return bytes;
}

}  // namespace

void HideSecrets(v1::Artifact& artifact, const AttemptFolder& folder, const Masker& masker) {
  const std::optional<File> file = masker.longest() > 0 ? OpenTaskFile(folder.work(), artifact.path()) : std::nullopt;
  if (!file || !HoldsSecret(*file, masker, 1)) return;
  const std::optional<std::string> text = TextOf(*file);
  if (!text) {
    artifact.set_withheld(HoldsSecret(*file, masker, Masker::kTellingBytes));
    return;
  }
  // A copy, since the file may be a hard link to something that others use.
  const std::string masked = masker.Mask(*text);
  artifact.set_digest(Digest(masked));
  artifact.set_size(masked.size());
  fs::create_directory(folder.masked());
  ReplaceFile(folder.masked() / artifact.digest(), masked, Survives::kProcessCrash);
}

std::optional<File> OpenArtifact(const v1::Artifact& artifact, const AttemptFolder& folder) {
  std::optional<File> masked = File::OpenIfExists(folder.masked() / artifact.digest());
  return masked ? std::move(masked) : OpenTaskFile(folder.work(), artifact.path());
}

bool MatchesPattern(std::string_view pattern, std::string_view path) {
  return MatchesParts(Split(pattern, '/'), Split(path, '/'));
}

FoundArtifacts FindArtifacts(const fs::path& directory, const Names& patterns) {
  FoundArtifacts found;
  if (patterns.empty() || !fs::is_directory(fs::symlink_status(directory))) return found;
  for (const auto& entry : fs::recursive_directory_iterator(directory, fs::directory_options::skip_permission_denied)) {
    const std::string path = entry.path().lexically_relative(directory).string();
    const auto matches = [&](const std::string& pattern) { return MatchesPattern(pattern, path); };
    if (std::ranges::none_of(patterns, matches) || entry.is_symlink() || !entry.is_regular_file()) continue;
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
