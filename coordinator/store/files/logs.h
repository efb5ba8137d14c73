#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/model/ids.h"

namespace harrow::store {

// One file an attempt. Any thread may call; the attempt must be one that the database knows.
class Logs {
 public:
  explicit Logs(fs::path directory);

  // Returns how much is stored afterwards. Data that would leave a gap is ignored.
  uint64_t Append(const AttemptId& attempt, uint64_t offset, std::string_view data, bool sync) const;

  // Up to one chunk; empty at the end.
  std::string Read(const AttemptId& attempt, uint64_t offset) const;

  uint64_t SizeOf(const AttemptId& attempt) const;

  // There is no file for an attempt that printed nothing.
  fs::path PathOf(const AttemptId& attempt) const;

 private:
  fs::path directory_;
};

}  // namespace harrow::store
