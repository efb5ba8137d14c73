#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <iconv.h>

#include <algorithm>
#include <cstdint>
#include <optional>

namespace harrow {
namespace {

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// The length of the UTF-8 sequence that starts `text`, or 0 if it is malformed.
size_t SequenceLength(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const size_t length = 2 + static_cast<size_t>(lead >= 0xE0) + static_cast<size_t>(lead >= 0xF0);
  if (text.size() < length || !std::ranges::all_of(text.substr(1, length - 1), IsContinuation)) return 0;
  const auto second = static_cast<unsigned char>(text[1]);
  const bool overlong = (lead == 0xE0 && second < 0xA0) || (lead == 0xF0 && second < 0x90);
  const bool no_character = (lead == 0xED && second > 0x9F) || (lead == 0xF4 && second > 0x8F);
  return overlong || no_character ? 0 : length;
}

size_t ValidPrefixLength(std::string_view bytes) {
  size_t end = 0;
  for (size_t length = 0; end < bytes.size() && (length = SequenceLength(bytes.substr(end))) > 0;) end += length;
  return end;
}

// A terminal's control sequence, such as a colour. Only an ASCII character can be its last.
size_t EscapeLength(std::string_view text) {
  const size_t last = std::min(text.find_first_not_of("0123456789;?", 2), text.size());
  return last < text.size() && absl::ascii_isascii(text[last]) ? last + 1 : last;
}

// Tells UTF-8 with a few bad bytes from a file in another encoding.
bool HasMultibyteCharacter(std::string_view bytes) {
  while (!bytes.empty() && SequenceLength(bytes) <= 1) bytes.remove_prefix(1);
  return !bytes.empty();
}

std::optional<std::string> ConvertToUtf8(std::string input, const char* encoding) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) return std::nullopt;
  std::string output(input.size() * 3, '\0');
  char* in = input.data();
  char* out = output.data();
  size_t in_left = input.size();
  size_t out_left = output.size();
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  if (in_left != 0) return std::nullopt;
  output.resize(output.size() - out_left);
  return output;
}

}  // namespace

std::string ValidUtf8(std::string_view bytes) {
  std::string text;
  text.reserve(bytes.size());
  while (!bytes.empty()) {
    const size_t length = ValidPrefixLength(bytes);
    text += length == 0 ? "\uFFFD" : bytes.substr(0, length);
    bytes.remove_prefix(std::max<size_t>(length, 1));
  }
  return text;
}

std::string DecodeText(std::string_view bytes) {
  std::string text = ValidUtf8(bytes);
  if (bytes.starts_with("\xFF\xFE") || bytes.starts_with("\xFE\xFF")) {
    text = ConvertToUtf8(std::string(bytes), "UTF-16").value_or(text);
  } else if (text != bytes && !HasMultibyteCharacter(bytes)) {
    text = ConvertToUtf8(std::string(bytes), "WINDOWS-1252").value_or(text);
  }
  // A BOM also turns up mid-file, where two files were joined.
  return absl::StrReplaceAll(text, {{"\uFEFF", ""}, {"\r\n", "\n"}, {"\r", "\n"}});
}

std::string Shortened(std::string_view text, size_t max_bytes) {
  constexpr std::string_view kEllipsis = "…";
  std::string valid = ValidUtf8(text.substr(0, max_bytes + 1));
  if (valid.size() <= max_bytes) return valid;
  size_t end = max_bytes - std::min(max_bytes, kEllipsis.size());
  while (end > 0 && IsContinuation(valid[end])) --end;
  return valid.substr(0, end).append(kEllipsis);
}

std::string Printable(std::string_view text) {
  if (std::ranges::all_of(text, absl::ascii_isprint)) return std::string(text);
  const std::string valid = ValidUtf8(text);
  std::string printable;
  for (std::string_view rest = valid; !rest.empty();) {
    size_t length = SequenceLength(rest);
    const bool is_c1_control = rest.front() == '\xC2' && static_cast<unsigned char>(rest[1]) < 0xA0;
    if (rest.starts_with("\x1B[")) {
      length = EscapeLength(rest);
    } else if (absl::ascii_iscntrl(rest.front()) || is_c1_control) {
      printable += ' ';
    } else {
      printable += rest.substr(0, length);
    }
    rest.remove_prefix(length);
  }
  return printable;
}

std::string Quoted(std::string_view text) { return fmt::format("'{}'", Printable(Shortened(text, 120))); }

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\u00A0";
  while (!text.empty()) {
    if (absl::ascii_isspace(text.front())) {
      text.remove_prefix(1);
    } else if (absl::ascii_isspace(text.back())) {
      text.remove_suffix(1);
    } else if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      break;
    }
  }
  return text;
}

std::vector<std::string_view> Split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (size_t end = 0; (end = text.find(separator)) != std::string_view::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

std::vector<std::string> SplitCommas(std::string_view text) {
  std::vector<std::string> items;
  for (const std::string_view part : Split(text, ',')) {
    if (const std::string_view item = Trimmed(part); !item.empty()) items.emplace_back(item);
  }
  return items;
}

std::string Count(size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

}  // namespace harrow
