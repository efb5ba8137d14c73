#pragma once

#include <cstddef>
#include <string>
#include <string_view>

// From bytes to UTF-8, by utf8proc and iconv. An encoding is declared, and never guessed.
namespace harrow {

struct Decoded {
  // With U+FFFD for each unit that is not valid.
  std::string text;
  // Where the first of those is in `text`.
  size_t first_fault = std::string::npos;

  bool IsFaultless() const { return first_fault == std::string::npos; }
};

Decoded FromUtf8(std::string_view bytes);

// `encoding` is a name that iconv knows.
Decoded FromEncoding(std::string_view bytes, const char* encoding, size_t unit_bytes);

// UTF-8, unless a byte-order mark declares otherwise. The mark is dropped.
Decoded FromUnicode(std::string_view bytes);

}  // namespace harrow
