#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/names.h"

namespace harrow {

// Replaces secrets with `***`, also where they are URL-encoded or part of base64, wrapped or not. Each long line of a
// multi-line secret is masked on its own too.
class Masker {
 public:
  // Fewer bytes than this turn up by chance.
  static constexpr size_t kTellingBytes = 8;

  explicit Masker(const Names& secrets);

  // For a stream: returns what is safe to pass on, and holds back an end that may be the start of a secret.
  std::string Feed(std::string_view chunk);
  std::string Flush();

  // For a whole text.
  std::string Mask(std::string_view text) const;

  // Whether Mask would replace something of at least so many bytes.
  bool Finds(std::string_view text, size_t min_bytes = 1) const;
  // Of all that it looks for. 0 if that is nothing.
  size_t longest() const;

 private:
  // One way in which a secret can be written.
  struct Form {
    std::string text;
    // Line breaks may interrupt it.
    bool may_wrap = false;

    auto operator<=>(const Form&) const = default;

    // How much of `bytes` it takes up at their start: 0 if it is not there, and npos if they end within it.
    size_t LengthAt(std::string_view bytes) const;
    bool IsIn(std::string_view bytes) const;
  };

  // Consumes `text` up to what must be held back.
  std::string MaskFront(std::string_view& text, bool more_follows) const;

  std::vector<Form> longest_first_;
  std::string first_bytes_;
  std::string held_back_;
};

}  // namespace harrow
