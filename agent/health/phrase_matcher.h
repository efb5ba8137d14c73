#pragma once

#include <bitset>
#include <string_view>
#include <vector>

namespace harrow::agent {

// Tells whether a text holds any of many phrases, in one pass that looks at only every few bytes.
class PhraseMatcher {
 public:
  // The phrases must outlive it, and have at least four bytes. The longer the shortest is, the faster it goes.
  explicit PhraseMatcher(std::vector<std::string_view> phrases);

  bool IsFoundIn(std::string_view text) const;

 private:
  static constexpr size_t kPieceBytes = 4;
  static constexpr unsigned kHashBits = 16;

  static size_t HashOfPiece(std::string_view text, size_t start);

  std::vector<std::string_view> phrases_;
  // Wherever a phrase stands, one of its first so many pieces starts at a multiple of this.
  size_t stride_;
  std::bitset<size_t{1} << kHashBits> first_pieces_;
};

}  // namespace harrow::agent
