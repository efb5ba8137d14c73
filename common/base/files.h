#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

// Failures of the file system are std::system_error, with the path in the message.
namespace harrow {

namespace fs = std::filesystem;

// The most that one call moves of a log or a blob.
inline constexpr size_t kChunkBytes = size_t{1} << 20;
// The most that is read into memory at once.
inline constexpr size_t kMaxFileBytes = size_t{256} << 20;

[[noreturn]] void ThrowErrno(std::string_view action, const fs::path& path);

// Owns a file descriptor.
class File {
 public:
  File() = default;
  explicit File(int descriptor, fs::path path = {}) : descriptor_(descriptor), path_(std::move(path)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File other) noexcept;
  ~File();

  // `flags` are those of open(2), to which O_CLOEXEC is added.
  static File Open(const fs::path& path, int flags, mode_t mode = 0644);
  static std::optional<File> OpenIfExists(const fs::path& path);

  int descriptor() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

  uint64_t Size() const;
  // One read(2): empty at the end.
  std::string Read(size_t max_bytes = 65536) const;
  // More than `max_bytes` is InvalidInput.
  std::string ReadToEnd(size_t max_bytes) const;
  std::string ReadAt(uint64_t offset, size_t max_bytes = kChunkBytes) const;
  void Write(std::string_view data) const;
  void Sync() const;

 private:
  int descriptor_ = -1;
  fs::path path_;
};

// A longer file is InvalidInput.
std::string ReadFile(const fs::path& path, size_t max_bytes = kMaxFileBytes);
std::optional<std::string> ReadFileIfExists(const fs::path& path);

enum class Survives : std::uint8_t { kProcessCrash, kPowerLoss };

// Readers see the old content or the new, never a part. Only the owner can read the file.
void ReplaceFile(const fs::path& path, std::string_view content, Survives survives = Survives::kPowerLoss);

void SyncDirectory(const fs::path& directory);

// Makes all that is in a folder survive a power cut, and returns the size of its files.
uint64_t SyncTree(const fs::path& folder);

// Removes a tree, read-only folders included. Returns false if something is left.
bool RemoveTree(const fs::path& path);

// By their text alone, which must be normal. A folder is within itself.
bool IsWithin(const fs::path& path, const fs::path& folder);

}  // namespace harrow
