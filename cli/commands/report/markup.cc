#include "cli/commands/report/markup.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <re2/re2.h>

#include <algorithm>

#include "common/base/text.h"

namespace harrow::cli::report {
namespace {

size_t LongestRunOfBackticks(std::string_view text) {
  size_t longest = 0;
  size_t run = 0;
  for (const char c : text) {
    run = c == '`' ? run + 1 : 0;
    longest = std::max(longest, run);
  }
  return longest;
}

bool CouldBeMarkup(const std::string& text) {
  // Any unusual character; an underscore that could open emphasis; an emoji or a URL; what GitHub links by itself.
  static const RE2 markup(R"((?i)[^a-z0-9 _.,:;()'%=+/-]|(^|[^a-z0-9_])_|:\S|www\.|\bgh-\d)");
  return RE2::PartialMatch(text, markup);
}

}  // namespace

std::string Code(std::string_view text, size_t max_bytes) {
  const std::string line = Shortened(Trimmed(Printable(text)), max_bytes);
  if (line.empty()) return "";
  const std::string fence(LongestRunOfBackticks(line) + 1, '`');
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 ? " " : "", line);
}

std::string Prose(std::string_view text, size_t max_bytes) {
  return text.size() > max_bytes || CouldBeMarkup(std::string(text)) ? Code(text, max_bytes) : std::string(text);
}

std::string TableRow(const Names& cells) {
  std::string row = "|";
  // A table is split into cells before code spans are looked for.
  for (const std::string& cell : cells) {
    row += cell.empty() ? " |" : ' ' + absl::StrReplaceAll(cell, {{"|", "\\|"}}) + " |";
  }
  return row + '\n';
}

std::string Warnings(const Names& sentences) {
  std::string quotes;
  for (const std::string& sentence : sentences) quotes += fmt::format("> **Note:** {}\n\n", Prose(sentence, 400));
  return quotes;
}

std::string XmlSafe(std::string_view text) {
  Names lines;
  for (const std::string_view line : Split(text, '\n')) lines.push_back(Printable(line));
  return absl::StrReplaceAll(absl::StrJoin(lines, "\n"), {{"\uFFFE", "\uFFFD"}, {"\uFFFF", "\uFFFD"}});
}

}  // namespace harrow::cli::report
