#include "common/base/width.h"

#include <utf8proc.h>

#include <algorithm>

namespace harrow {
namespace {

// Consumes one character, and returns its width. An invalid byte is shown as one U+FFFD.
size_t TakeColumns(std::string_view& text) {
  utf8proc_int32_t character = 0;
  const utf8proc_ssize_t length =
      utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &character);
  text.remove_prefix(std::max<utf8proc_ssize_t>(length, 1));
  return length < 0 ? 1 : utf8proc_charwidth(character);
}

}  // namespace

size_t WidthOf(std::string_view text) {
  size_t width = 0;
  while (!text.empty()) width += TakeColumns(text);
  return width;
}

std::string CutToWidth(std::string_view text, size_t width) {
  if (WidthOf(text) <= width) return std::string(text);
  size_t kept = 0;
  size_t used = 0;
  for (std::string_view rest = text; (used += TakeColumns(rest)) < width;) kept = text.size() - rest.size();
  return std::string(text.substr(0, kept)) + "…";
}

}  // namespace harrow
