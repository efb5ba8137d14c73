#include "common/base/encoding.h"

#include <absl/strings/ascii.h>
#include <iconv.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdint>
#include <memory>

#include "common/base/error.h"

namespace harrow {
namespace {

void AddFault(Decoded& decoded) {
  decoded.first_fault = std::min(decoded.first_fault, decoded.text.size());
  decoded.text += "\uFFFD";
}

size_t ValidPrefixLength(std::string_view bytes) {
  size_t end = 0;
  while (end < bytes.size()) {
    const std::string_view rest = bytes.substr(end);
    utf8proc_int32_t character = 0;
    const utf8proc_ssize_t length =
        absl::ascii_isascii(rest.front())
            ? 1
            : utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(rest.data()), std::ssize(rest), &character);
    if (length < 0) break;
    end += length;
  }
  return end;
}

}  // namespace

Decoded FromUtf8(std::string_view bytes) {
  Decoded decoded;
  decoded.text.reserve(bytes.size());
  while (true) {
    const size_t length = ValidPrefixLength(bytes);
    decoded.text += bytes.substr(0, length);
    if (length == bytes.size()) return decoded;
    AddFault(decoded);
    bytes.remove_prefix(length + 1);
  }
}

Decoded FromEncoding(std::string_view bytes, const char* encoding, size_t unit_bytes) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw FailedPrecondition("this host's iconv cannot read {}; install glibc's gconv modules", encoding);
  }
  const std::unique_ptr<void, decltype(&iconv_close)> closer(converter, iconv_close);
  Decoded decoded;
  std::string input(bytes);
  char* in = input.data();
  std::array<char, 4096> buffer = {};
  for (size_t in_left = input.size(); in_left > 0;) {
    char* out = buffer.data();
    size_t out_left = buffer.size();
    const bool is_fault = iconv(converter, &in, &in_left, &out, &out_left) == SIZE_MAX && errno != E2BIG;
    decoded.text.append(buffer.data(), out);
    if (is_fault) {
      AddFault(decoded);
      const size_t skipped = std::min(unit_bytes, in_left);
      in += skipped;
      in_left -= skipped;
    }
  }
  return decoded;
}

Decoded FromUnicode(std::string_view bytes) {
  using std::string_view_literals::operator""sv;
  // Under these names, iconv takes the byte order from the mark.
  if (bytes.starts_with("\xFF\xFE\0\0"sv) || bytes.starts_with("\0\0\xFE\xFF"sv)) {
    return FromEncoding(bytes, "UTF-32", 4);
  }
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) return FromEncoding(bytes, "UTF-16", 2);
  return FromUtf8(bytes.substr(bytes.starts_with("\uFEFF") ? 3 : 0));
}

}  // namespace harrow
