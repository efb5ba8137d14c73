#pragma once

#include <string>

#include "common/base/files.h"
#include "common/base/names.h"

namespace harrow::agent {

// Follows `root`/dev/kmsg from now on. If that may not be read, it never has a line.
class KernelLog {
 public:
  explicit KernelLog(const fs::path& root);

  Names NewLines();
  // Why it cannot be read, and what to do about that. Empty if it can.
  const std::string& problem() const { return problem_; }

 private:
  File file_;
  std::string problem_;
  std::string unfinished_;
};

}  // namespace harrow::agent
