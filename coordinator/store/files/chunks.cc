#include "coordinator/store/files/chunks.h"

#include <fmt/core.h>
#include <unistd.h>

namespace harrow::store {

void CreateShardedDirectory(const fs::path& directory) {
  for (int shard = 0; shard < 256; ++shard) fs::create_directories(directory / fmt::format("{:02x}", shard));
  SyncDirectory(directory);
}

uint64_t WriteWithoutGap(const File& file, uint64_t offset, std::string_view data) {
  if (const uint64_t size = file.Size(); offset <= size && size - offset < data.size()) {
    lseek(file.descriptor(), static_cast<off_t>(size), SEEK_SET);
    file.Write(data.substr(size - offset));
  }
  return file.Size();
}

}  // namespace harrow::store
