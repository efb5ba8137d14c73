#include "common/base/files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <memory>
#include <system_error>
#include <vector>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {

void ThrowErrno(std::string_view action, const fs::path& path) {
  const int error = errno;
  throw std::system_error(error, std::generic_category(), fmt::format("cannot {} {}", action, path.string()));
}

File& File::operator=(File other) noexcept {
  std::swap(descriptor_, other.descriptor_);
  std::swap(path_, other.path_);
  return *this;
}

File::~File() {
  if (descriptor_ >= 0) close(descriptor_);
}

File File::Open(const fs::path& path, int flags, mode_t mode) {
  const int descriptor = open(path.c_str(), flags | O_CLOEXEC, mode);
  if (descriptor < 0) ThrowErrno("open", path);
  return File(descriptor, path);
}

std::optional<File> File::OpenIfExists(const fs::path& path) {
  // Without O_NONBLOCK, a FIFO left where a file was expected would block us for ever.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor >= 0) return File(descriptor, path);
  if (errno != ENOENT) ThrowErrno("open", path);
  return std::nullopt;
}

uint64_t File::Size() const {
  struct stat status = {};
  if (fstat(descriptor_, &status) != 0) ThrowErrno("measure", path_);
  return status.st_size;
}

std::string File::Read(size_t max_bytes) const {
  // Not filled with zeros first, since most reads bring a line or nothing.
  const auto buffer = std::make_unique_for_overwrite<char[]>(max_bytes);  // NOLINT(modernize-avoid-c-arrays)
  const ssize_t count = TEMP_FAILURE_RETRY(read(descriptor_, buffer.get(), max_bytes));
  if (count < 0) ThrowErrno("read", path_);
  return {buffer.get(), static_cast<size_t>(count)};
}

std::string File::ReadToEnd(size_t max_bytes) const {
  const auto checked = [&](uint64_t bytes) {
    if (bytes > max_bytes) throw InvalidInput("{} is larger than {} MiB", path_.string(), max_bytes >> 20);
    return bytes;
  };
  std::string content;
  content.reserve(checked(Size()));
  // A pipe has no size, and a file may grow.
  for (std::string part; !(part = Read()).empty(); content += part) checked(content.size() + part.size());
  return content;
}

std::string File::ReadAt(uint64_t offset, size_t max_bytes) const {
  const uint64_t size = Size();
  if (offset >= size) return "";
  std::string data(std::min<uint64_t>(max_bytes, size - offset), '\0');
  const ssize_t count = TEMP_FAILURE_RETRY(pread(descriptor_, data.data(), data.size(), static_cast<off_t>(offset)));
  if (count < 0) ThrowErrno("read", path_);
  data.resize(count);
  return data;
}

void File::Write(std::string_view data) const {
  while (!data.empty()) {
    const ssize_t count = TEMP_FAILURE_RETRY(write(descriptor_, data.data(), data.size()));
    if (count < 0) ThrowErrno("write", path_);
    data.remove_prefix(count);
  }
}

void File::Sync() const {
  if (fsync(descriptor_) != 0) ThrowErrno("sync", path_);
}

std::string ReadFile(const fs::path& path, size_t max_bytes) { return File::Open(path, O_RDONLY).ReadToEnd(max_bytes); }

std::optional<std::string> ReadFileIfExists(const fs::path& path) {
  const std::optional<File> file = File::OpenIfExists(path);
  if (!file) return std::nullopt;
  return file->ReadToEnd(kMaxFileBytes);
}

void ReplaceFile(const fs::path& path, std::string_view content, Survives survives) {
  const fs::path draft = fmt::format("{}.{}.draft", path.string(), gettid());
  const File file = File::Open(draft, O_WRONLY | O_CREAT | O_TRUNC, 0600);
  file.Write(content);
  if (survives == Survives::kPowerLoss) file.Sync();
  fs::rename(draft, path);
  if (survives == Survives::kPowerLoss) SyncDirectory(fs::absolute(path).parent_path());
}

void SyncDirectory(const fs::path& directory) { File::Open(directory, O_RDONLY | O_DIRECTORY).Sync(); }

uint64_t SyncTree(const fs::path& folder) {
  uint64_t bytes = 0;
  std::vector<fs::path> entries = {folder};
  for (const auto& entry : fs::recursive_directory_iterator(folder, fs::directory_options::skip_permission_denied)) {
    // A path can be too long to examine.
    struct stat status = {};
    if (lstat(entry.path().c_str(), &status) != 0) continue;
    if (S_ISREG(status.st_mode)) bytes += status.st_size;
    if (S_ISREG(status.st_mode) || S_ISDIR(status.st_mode)) entries.push_back(entry.path());
  }
  // One call for the whole disk is quicker for many files, but waits for everybody else's writes too.
  constexpr size_t kFewEntries = 200;
  if (entries.size() > kFewEntries) {
    if (syncfs(File::Open(folder, O_RDONLY).descriptor()) != 0) ThrowErrno("sync", folder);
  } else {
    for (const fs::path& entry : entries) {
      if (access(entry.c_str(), R_OK) == 0) File::Open(entry, O_RDONLY).Sync();
    }
  }
  return bytes;
}

bool IsWithin(const fs::path& path, const fs::path& folder) {
  const std::string& prefix = folder.native();
  if (!path.native().starts_with(prefix)) return false;
  return path.native().size() == prefix.size() || prefix.ends_with('/') || path.native()[prefix.size()] == '/';
}

bool RemoveTree(const fs::path& path) {
  std::error_code error;
  fs::remove_all(path, error);
  if (!error) return true;
  const auto unlock = [](const fs::path& entry) {
    std::error_code ignored;
    if (fs::is_directory(fs::symlink_status(entry, ignored))) {
      fs::permissions(entry, fs::perms::owner_all, fs::perm_options::add, ignored);
    }
  };
  unlock(path);
  for (fs::recursive_directory_iterator it(path, error), end; it != end; it.increment(error)) unlock(it->path());
  fs::remove_all(path, error);
  return !error;
}

}  // namespace harrow
