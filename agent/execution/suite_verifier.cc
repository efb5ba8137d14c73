#include "agent/execution/suite_verifier.h"

#include <sys/stat.h>

#include <algorithm>

#include "common/model/suite_folder.h"

namespace harrow::agent {
namespace {

bool IsCopyOf(const v1::SuiteFolder::File& file, const fs::path& path) {
  struct stat status = {};
  return lstat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) && (status.st_mode & S_IRUSR) != 0 &&
         ((status.st_mode & S_IXUSR) != 0) == file.executable() && status.st_size == std::ssize(file.content()) &&
         ReadFile(path) == file.content();
}

}  // namespace

bool SuiteVerifier::IsIntact(const fs::path& folder) {
  const std::lock_guard lock(mutex_);
  const auto known = stamps_.find(folder);
  return known != stamps_.end() &&
         std::ranges::all_of(known->second, [](const auto& file) { return StampOf(file.first) == file.second; });
}

void SuiteVerifier::Mend(const fs::path& folder, const std::string& blob) {
  const v1::SuiteFolder suite = ParseSuiteFolder(blob);
  const std::lock_guard lock(mutex_);
  std::vector<std::pair<fs::path, Stamp>> stamps;
  for (const v1::SuiteFolder::File& file : suite.files()) {
    const fs::path path = folder / file.path();
    if (!IsCopyOf(file, path)) {
      RemoveTree(path);
      WriteSuiteFile(file, folder);
    }
    stamps.emplace_back(path, StampOf(path));
  }
  stamps_[folder] = std::move(stamps);
}

SuiteVerifier::Stamp SuiteVerifier::StampOf(const fs::path& file) {
  struct stat status = {};
  lstat(file.c_str(), &status);
  return {status.st_ino, status.st_size, status.st_ctim.tv_sec, status.st_ctim.tv_nsec};
}

}  // namespace harrow::agent
