#pragma once

#include <absl/time/time.h>

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "common/base/files.h"

namespace harrow::agent {

// How much to upload in one call. A connection's pings wait behind its data, so a call that takes too long ends the
// connection, and would do so again on every try. Any thread may call.
class Pace {
 public:
  size_t bytes() const { return bytes_; }

  void Record(size_t sent, absl::Duration took) {
    if (took > kAim) {
      bytes_ = std::max(kLeastBytes, bytes_ / 2);
    } else if (sent >= bytes_ && took < kAim / 4) {
      bytes_ = std::min(kChunkBytes, bytes_ * 4);
    }
  }
  void RecordFailure() { bytes_ = kLeastBytes; }

 private:
  static constexpr size_t kLeastBytes = size_t{16} << 10;
  static constexpr absl::Duration kAim = absl::Seconds(4);

  std::atomic<size_t> bytes_ = kLeastBytes;
};

}  // namespace harrow::agent
