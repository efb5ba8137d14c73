#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/files.h"

namespace harrow::store {

// The part of the disk that bulk may not take, so that results, cancels and admins' changes still fit. Any thread may
// call.
class Reserve {
 public:
  // Without `bytes`, it is 512 MiB, or a twentieth of the disk if that is less.
  Reserve(fs::path directory, std::optional<uint64_t> bytes);

  // Why `incoming` more bytes cannot be taken now, if they cannot.
  std::optional<std::string> Shortage(uint64_t incoming = 0) const;

  // Throws the shortage as RESOURCE_EXHAUSTED, or FailedPrecondition if even an empty disk would not do.
  void CheckRoomFor(uint64_t incoming = 0) const;

 private:
  fs::path directory_;
  uint64_t capacity_;
  uint64_t bytes_;
};

}  // namespace harrow::store
