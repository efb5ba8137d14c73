#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "common/base/files.h"

namespace harrow::store {

// The part of the disk that bulk may not take, so that results, cancels and admins' changes still fit. Any thread may
// call.
class Reserve {
 public:
  // Without `bytes`, it is 512 MiB, or a twentieth of the disk if that is less.
  Reserve(fs::path directory, std::optional<uint64_t> bytes);

  // Why no bulk can be taken now, if none can.
  std::optional<std::string> Shortage() const { return ShortageFor(0, bytes_); }

  // Throws the shortage as RESOURCE_EXHAUSTED, or FailedPrecondition if even an empty disk would not do.
  void CheckRoomFor(uint64_t incoming = 0) const { Check(incoming, bytes_); }

  // A result waits for its log, so logs may take half of the reserve.
  void CheckRoomForLog(uint64_t incoming) const { Check(incoming, bytes_ / 2); }

  // A file that only takes up room, since a database needs some to be opened. Does nothing if it is there.
  void LayBallast() const;
  // For the start.
  static void DropBallastIfFull(const fs::path& directory);

 private:
  std::optional<std::string> ShortageFor(uint64_t incoming, uint64_t kept) const;
  void Check(uint64_t incoming, uint64_t kept) const;

  fs::path directory_;
  uint64_t capacity_;
  uint64_t bytes_;
};

}  // namespace harrow::store
