#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"
#include "common/model/ids.h"

namespace harrow::store {

// Suites and artifacts, as files named by their digest. A blob that exists is whole and on disk. Any thread may call.
class Blobs {
 public:
  explicit Blobs(fs::path directory);

  void Put(std::string_view content) const;

  // Adds to an attempt's upload, and returns how much of the blob is stored. Throws DataLoss, and forgets the upload,
  // if the whole does not match the digest.
  uint64_t Upload(const AttemptId& attempt, const std::string& digest, uint64_t size, uint64_t offset,
                  std::string_view data) const;

  bool Has(const std::string& digest) const;

  // Up to one chunk; empty at the end.
  std::string Read(const std::string& digest, uint64_t offset) const;

  fs::path PathOf(const std::string& digest) const;

  // The blobs, each named by its digest, and any drafts that a failed write has left.
  std::vector<fs::path> Files() const;
  // Spares one of those files if it has been stored since, or offered again: its record may still be on the way.
  // Returns whether it is gone.
  bool RemoveUnlessUsedSince(const fs::path& file, absl::Time time) const;

  struct PartialUpload {
    AttemptId attempt;
    fs::path file;
  };
  std::vector<PartialUpload> PartialUploads() const;

 private:
  // Marks the blob as used now, and returns whether it exists.
  bool Reuse(const std::string& digest) const;

  fs::path directory_;
  // Keeps a blob from being removed while it is being reused.
  mutable std::mutex removal_;
};

}  // namespace harrow::store
