#include "common/supervision/masker.h"

#include <algorithm>
#include <utility>

#include "common/base/text.h"

namespace harrow {

Masker::Masker(const Names& secrets) {
  constexpr size_t kMinLineBytes = 8;
  for (const std::string& secret : secrets) {
    if (!secret.empty()) longest_first_.push_back(secret);
    for (const std::string_view line : Split(secret, '\n')) {
      if (Trimmed(line).size() >= kMinLineBytes) longest_first_.emplace_back(Trimmed(line));
    }
  }
  std::ranges::sort(longest_first_, std::greater(), &std::string::size);
  for (const std::string& secret : longest_first_) first_bytes_ += secret.front();
}

std::string Masker::Feed(std::string_view chunk) {
  const std::string text = std::exchange(held_back_, "").append(chunk);
  std::string_view rest = text;
  std::string masked = MaskFront(rest, true);
  held_back_ = rest;
  return masked;
}

std::string Masker::Flush() { return Mask(std::exchange(held_back_, "")); }

std::string Masker::Mask(std::string_view text) const { return MaskFront(text, false); }

std::string Masker::MaskFront(std::string_view& text, bool more_follows) const {
  std::string masked;
  while (!text.empty()) {
    const auto secret = std::ranges::find_if(longest_first_, [&](const std::string& candidate) {
      return text.starts_with(candidate) || (more_follows && candidate.starts_with(text));
    });
    if (secret == longest_first_.end()) {
      const std::string_view plain = text.substr(0, text.find_first_of(first_bytes_, 1));
      masked += plain;
      text.remove_prefix(plain.size());
    } else if (secret->size() <= text.size()) {
      masked += "***";
      text.remove_prefix(secret->size());
    } else {
      break;
    }
  }
  return masked;
}

}  // namespace harrow
