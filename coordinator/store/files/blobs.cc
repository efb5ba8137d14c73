#include "coordinator/store/files/blobs.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/random.h"
#include "common/base/text.h"
#include "coordinator/store/files/chunks.h"

namespace harrow::store {

Blobs::Blobs(fs::path directory) : directory_(std::move(directory)) {
  // Unfinished uploads were never synced, so after a crash they cannot be trusted. Their agents start them again.
  RemoveTree(directory_ / "uploads");
  fs::create_directories(directory_ / "uploads");
  CreateShardedDirectory(directory_);
}

void Blobs::Put(std::string_view content) const {
  const std::string digest = Digest(content);
  // Storing it again mends a damaged copy.
  if (!Reuse(digest) || DigestOfFile(PathOf(digest)) != digest) ReplaceFile(PathOf(digest), content);
}

uint64_t Blobs::Upload(const AttemptId& attempt, const std::string& digest, uint64_t size, uint64_t offset,
                       std::string_view data) const {
  const fs::path path = PathOf(digest);
  if (Reuse(digest)) return size;
  const fs::path upload = directory_ / "uploads" / (attempt + '-' + digest);
  const File file = File::Open(upload, O_WRONLY | O_CREAT, 0600);
  if (const uint64_t stored = WriteWithoutGap(file, offset, data); stored < size) return stored;
  if (DigestOfFile(upload) != digest) {
    fs::remove(upload);
    throw DataLoss("what arrived does not match the digest {}", digest);
  }
  file.Sync();
  fs::rename(upload, path);
  SyncDirectory(path.parent_path());
  return size;
}

bool Blobs::Has(const std::string& digest) const {
  std::error_code ignored;
  return IsHex(digest, kDigestDigits) && fs::exists(PathOf(digest), ignored);
}

std::string Blobs::Read(const std::string& digest, uint64_t offset) const {
  const std::optional<File> file = File::OpenIfExists(PathOf(digest));
  if (!file) throw NotFound("the coordinator has no blob {}", digest);
  return file->ReadAt(offset);
}

fs::path Blobs::PathOf(const std::string& digest) const {
  if (!IsHex(digest, kDigestDigits)) throw InvalidInput("{} is not a SHA-256 digest in lower-case hex", Quoted(digest));
  return directory_ / digest.substr(0, 2) / digest;
}

std::vector<fs::path> Blobs::Files() const {
  std::vector<fs::path> files;
  for (const fs::directory_entry& shard : fs::directory_iterator(directory_)) {
    if (!IsHex(shard.path().filename().string(), 2)) continue;
    for (const fs::directory_entry& file : fs::directory_iterator(shard)) files.push_back(file.path());
  }
  return files;
}

bool Blobs::RemoveUnlessUsedSince(const fs::path& file, absl::Time time) const {
  const std::lock_guard lock(removal_);
  struct stat status = {};
  if (stat(file.c_str(), &status) != 0) return true;
  return absl::TimeFromTimespec(status.st_mtim) < time && fs::remove(file);
}

std::vector<Blobs::PartialUpload> Blobs::PartialUploads() const {
  std::vector<PartialUpload> uploads;
  for (const fs::directory_entry& file : fs::directory_iterator(directory_ / "uploads")) {
    uploads.push_back({file.path().filename().string().substr(0, kAttemptIdDigits), file.path()});
  }
  return uploads;
}

bool Blobs::Reuse(const std::string& digest) const {
  const std::lock_guard lock(removal_);
  return utimensat(AT_FDCWD, PathOf(digest).c_str(), nullptr, 0) == 0;
}

}  // namespace harrow::store
