#pragma once

#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/supervision/masker.h"

namespace harrow::agent {

// Writes what an attempt prints, with secrets masked. A log that outgrows its head keeps only its tail besides.
class AttemptLog {
 public:
  struct Limits {
    size_t head_bytes = 0;
    size_t tail_bytes = 0;

    static Limits Within(size_t bytes);
  };

  AttemptLog(const fs::path& path, Masker masker, Limits limits);

  void Write(std::string_view output);
  // Writes what was held back. Nothing may follow.
  void Close();

  // The last line that is not blank, fit for a message.
  std::string LastLine() const;

 private:
  void Keep(std::string_view masked);

  File file_;
  Masker masker_;
  Limits limits_;
  size_t total_bytes_ = 0;
  std::string tail_;
};

}  // namespace harrow::agent
