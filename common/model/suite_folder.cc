#include "common/model/suite_folder.h"

#include <fcntl.h>

#include <algorithm>
#include <set>

#include "common/base/error.h"
#include "common/base/paths.h"
#include "common/base/text.h"

namespace harrow {
namespace {

constexpr size_t kMaxFolderBytes = size_t{16} << 20;
constexpr int kMaxFolderFiles = 10'000;
constexpr int kMaxFolderDepth = 20;

void CheckFolderSize(const v1::SuiteFolder& folder, size_t bytes) {
  if (bytes > kMaxFolderBytes || folder.files_size() > kMaxFolderFiles) {
    throw InvalidInput("the suite in {} is over {} MiB or {} files; let its `prepare` fetch large things",
                       folder.origin(), kMaxFolderBytes >> 20, kMaxFolderFiles);
  }
}

void CheckPathFits(const std::string& path) {
  constexpr size_t kMaxPathBytes = 1000;
  constexpr size_t kMaxFileNameBytes = 255;
  const auto is_too_long = [](std::string_view name) { return name.size() > kMaxFileNameBytes; };
  if (path.size() > kMaxPathBytes || std::ranges::count(path, '/') > kMaxFolderDepth ||
      std::ranges::any_of(Split(path, '/'), is_too_long)) {
    throw InvalidInput("the path {} is too long; use at most {} bytes, {} folders, and {} bytes for each name",
                       Quoted(path), kMaxPathBytes, kMaxFolderDepth, kMaxFileNameBytes);
  }
}

void CheckFolderPaths(const v1::SuiteFolder& folder) {
  std::set<fs::path> files;
  for (const auto& file : folder.files()) {
    CheckPathFits(file.path());
    if (!IsContainedPath(file.path())) throw InvalidInput("the path {} leaves the suite's folder", Quoted(file.path()));
    if (!files.insert(file.path()).second) throw InvalidInput("the suite has two files named {}", Quoted(file.path()));
  }
  for (const fs::path& file : files) {
    for (fs::path parent = file.parent_path(); !parent.empty(); parent = parent.parent_path()) {
      if (files.contains(parent)) throw InvalidInput("{} is both a file and a folder", Quoted(parent.string()));
    }
  }
}

}  // namespace

v1::SuiteFolder ReadSuiteFolder(const fs::path& directory) {
  if (!fs::is_directory(directory)) {
    throw InvalidInput("{} is not a folder; a suite is a folder with a suite.yaml in it", directory.string());
  }
  v1::SuiteFolder folder;
  folder.set_origin(ValidUtf8(directory.lexically_normal().string()));
  size_t bytes = 0;
  for (fs::recursive_directory_iterator it(directory, fs::directory_options::follow_directory_symlink), end; it != end;
       ++it) {
    const fs::path& path = it->path();
    if (path.filename() == ".git" || path.filename() == "__pycache__") {
      it.disable_recursion_pending();
    } else if (it.depth() > kMaxFolderDepth) {
      throw InvalidInput("{} is nested too deep; does a link point to a folder above it?", path.string());
    } else if (!it->exists()) {
      throw InvalidInput("{} is a link to nothing; mend or remove it", path.string());
    } else if (it->is_regular_file()) {
      const std::string relative = path.lexically_relative(directory).string();
      if (ValidUtf8(relative) != relative) {
        throw InvalidInput("the name {} is not UTF-8; rename the file", Quoted(relative));
      }
      CheckFolderSize(folder, bytes += it->file_size());
      auto& file = *folder.add_files();
      file.set_path(relative);
      file.set_executable((it->status().permissions() & fs::perms::owner_exec) != fs::perms::none);
      file.set_content(ReadFile(path));
    }
  }
  return folder;
}

std::string PackSuiteFolder(v1::SuiteFolder folder) {
  size_t bytes = 0;
  for (const auto& file : folder.files()) bytes += file.content().size();
  CheckFolderSize(folder, bytes);
  CheckFolderPaths(folder);
  folder.clear_origin();
  std::sort(folder.mutable_files()->pointer_begin(), folder.mutable_files()->pointer_end(),
            [](const auto* a, const auto* b) { return a->path() < b->path(); });
  return folder.SerializeAsString();
}

v1::SuiteFolder ParseSuiteFolder(const std::string& blob) {
  v1::SuiteFolder folder;
  if (!folder.ParseFromString(blob)) throw DataLoss("the stored suite is damaged; push it again");
  CheckFolderPaths(folder);
  return folder;
}

void WriteSuiteFile(const v1::SuiteFolder::File& file, const fs::path& directory) {
  const fs::path path = directory / file.path();
  fs::create_directories(path.parent_path());
  // Read-only, because every attempt on the host shares these files.
  File::Open(path, O_WRONLY | O_CREAT | O_EXCL, file.executable() ? 0555 : 0444).Write(file.content());
}

void UnpackSuiteFolder(const std::string& blob, const fs::path& directory) {
  const v1::SuiteFolder folder = ParseSuiteFolder(blob);
  for (const auto& file : folder.files()) WriteSuiteFile(file, directory);
}

const v1::SuiteFolder::File* FindFile(const v1::SuiteFolder& folder, std::string_view path) {
  const std::string normal = fs::path(path).lexically_normal().string();
  for (const auto& file : folder.files()) {
    if (file.path() == normal) return &file;
  }
  return nullptr;
}

}  // namespace harrow
