#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/files.h"
#include "common/ids.h"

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

 private:
  fs::path PathOf(const std::string& digest) const;

  fs::path directory_;
};

}  // namespace harrow::store
