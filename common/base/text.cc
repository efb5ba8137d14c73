#include "common/base/text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "common/base/encoding.h"

namespace harrow {
namespace {

bool IsContinuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

// A terminal's control sequence, such as a colour. Only an ASCII character can be its last.
size_t EscapeLength(std::string_view text) {
  const size_t last = std::min(text.find_first_not_of("0123456789;?", 2), text.size());
  return last < text.size() && absl::ascii_isascii(text[last]) ? last + 1 : last;
}

}  // namespace

std::string ValidUtf8(std::string_view bytes) { return FromUtf8(bytes).text; }

std::string DecodeText(std::string_view bytes) {
  // A BOM also turns up mid-file, where two files were joined.
  return absl::StrReplaceAll(FromUnicode(bytes).text, {{"\uFEFF", ""}, {"\r\n", "\n"}, {"\r", "\n"}});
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
    const bool is_c1_control = rest.front() == '\xC2' && static_cast<unsigned char>(rest[1]) < 0xA0;
    size_t length = is_c1_control ? 2 : 1;
    if (rest.starts_with("\x1B[")) {
      length = EscapeLength(rest);
    } else if (absl::ascii_iscntrl(rest.front()) || is_c1_control) {
      printable += ' ';
    } else {
      printable += rest.front();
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

std::optional<double> ParsePercent(std::string_view text) {
  double percent = 0;
  const bool is_number =
      text.ends_with('%') && absl::SimpleAtod(std::string(text.substr(0, text.size() - 1)), &percent);
  return is_number && std::isfinite(percent) ? std::optional(percent) : std::nullopt;
}

}  // namespace harrow
