#include "agent/health/phrase_matcher.h"

#include <algorithm>
#include <cstdint>
#include <cstring>

namespace harrow::agent {

PhraseMatcher::PhraseMatcher(std::vector<std::string_view> phrases)
    : phrases_(std::move(phrases)),
      stride_(std::ranges::min(phrases_, {}, &std::string_view::size).size() - kPieceBytes + 1) {
  for (const std::string_view phrase : phrases_) {
    for (size_t start = 0; start < stride_; ++start) first_pieces_.set(HashOfPiece(phrase, start));
  }
}

bool PhraseMatcher::IsFoundIn(std::string_view text) const {
  for (size_t piece = 0; piece + kPieceBytes <= text.size(); piece += stride_) {
    if (!first_pieces_[HashOfPiece(text, piece)]) continue;
    for (size_t back = 0; back < stride_ && back <= piece; ++back) {
      const auto starts_here = [&](std::string_view phrase) { return text.substr(piece - back).starts_with(phrase); };
      if (std::ranges::any_of(phrases_, starts_here)) return true;
    }
  }
  return false;
}

size_t PhraseMatcher::HashOfPiece(std::string_view text, size_t start) {
  constexpr uint32_t kGoldenRatio = 0x9E3779B1;
  uint32_t piece = 0;
  std::memcpy(&piece, &text[start], kPieceBytes);
  return (piece * kGoldenRatio) >> (32 - kHashBits);
}

}  // namespace harrow::agent
