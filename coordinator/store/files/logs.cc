#include "coordinator/store/files/logs.h"

#include <fcntl.h>

#include "coordinator/store/files/chunks.h"

namespace harrow::store {
namespace {

constexpr uint64_t kFloodInMemory = 16 * kChunkBytes;

}  // namespace

Logs::Logs(fs::path directory) : directory_(std::move(directory)) { CreateShardedDirectory(directory_); }

uint64_t Logs::Append(const AttemptId& attempt, uint64_t offset, std::string_view data, bool sync) const {
  const fs::path path = PathOf(attempt);
  const File file = File::Open(path, O_WRONLY | O_CREAT, 0600);
  const uint64_t size = WriteWithoutGap(file, offset, data);
  if (sync) {
    file.Sync();
    SyncDirectory(path.parent_path());
  } else if (data.size() == kChunkBytes) {
    // A flood starts on its way to the disk now, so that the last sync has little to wait for.
    sync_file_range(file.descriptor(), static_cast<off_t>(offset), kChunkBytes, SYNC_FILE_RANGE_WRITE);
    // What has arrived there makes room for what follows, and does not push the database out of memory.
    if (offset > kFloodInMemory) {
      posix_fadvise(file.descriptor(), 0, static_cast<off_t>(offset - kFloodInMemory), POSIX_FADV_DONTNEED);
    }
  }
  return size;
}

std::string Logs::Read(const AttemptId& attempt, uint64_t offset) const {
  const std::optional<File> file = File::OpenIfExists(PathOf(attempt));
  return file ? file->ReadAt(offset) : "";
}

uint64_t Logs::SizeOf(const AttemptId& attempt) const {
  const std::optional<File> file = File::OpenIfExists(PathOf(attempt));
  return file ? file->Size() : 0;
}

fs::path Logs::PathOf(const AttemptId& attempt) const { return directory_ / attempt.substr(0, 2) / attempt; }

}  // namespace harrow::store
