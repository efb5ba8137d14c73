#pragma once

#include <string>
#include <string_view>

#include "common/base/names.h"

namespace harrow {

// Replaces secrets with `***`. Each long line of a multi-line secret is masked on its own too.
class Masker {
 public:
  explicit Masker(const Names& secrets);

  // For a stream: returns what is safe to pass on, and holds back an end that may be the start of a secret.
  std::string Feed(std::string_view chunk);
  std::string Flush();

  // For a whole text.
  std::string Mask(std::string_view text) const;

 private:
  // Consumes `text` up to what must be held back.
  std::string MaskFront(std::string_view& text, bool more_follows) const;

  Names longest_first_;
  std::string first_bytes_;
  std::string held_back_;
};

}  // namespace harrow
