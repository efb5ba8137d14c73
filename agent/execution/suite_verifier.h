#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "common/base/files.h"

namespace harrow::agent {

// Keeps the host's copies of suites true to their blobs. A copy is compared once, and from then on its files' change
// times vouch for it, which no program can set. Any thread may call.
class SuiteVerifier {
 public:
  // Whether this process has mended the folder, and none of its files has changed since.
  bool IsIntact(const fs::path& folder);
  // Writes the files that are missing or differ. Attempts that are using the others can go on.
  void Mend(const fs::path& folder, const std::string& blob);

 private:
  using Stamp = std::tuple<uint64_t, int64_t, int64_t, int64_t>;
  static Stamp StampOf(const fs::path& file);

  std::mutex mutex_;
  std::map<fs::path, std::vector<std::pair<fs::path, Stamp>>> stamps_;  // Guarded by mutex_.
};

}  // namespace harrow::agent
