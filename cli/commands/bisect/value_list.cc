#include "cli/commands/bisect/value_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/user_file.h"

namespace harrow::cli::bisect {
namespace {

bool IsCommit(std::string_view word) { return word.size() >= 7 && std::ranges::all_of(word, absl::ascii_isxdigit); }

// Without comments, and without the quotes and empty cells of a spreadsheet.
Names WordsOnLine(std::string_view line) {
  if (Trimmed(line).starts_with("sep=") || Trimmed(line).starts_with("```")) return {};
  std::string bare(line);
  std::erase(bare, '"');
  Names words;
  for (const std::string& part : Names(absl::StrSplit(bare, absl::ByAnyChar(" \t,;")))) {
    const std::string_view word = Trimmed(part);
    if (word.starts_with('#')) break;
    if (!word.empty()) words.emplace_back(word);
  }
  return words;
}

}  // namespace

Names ParseValueList(std::string_view bytes, const std::string& file_name, const std::string& param) {
  const std::string text = DecodeUserFile(bytes, file_name);
  CheckTableSize(text);
  std::vector<Names> lines;
  std::ranges::transform(Split(text, '\n'), std::back_inserter(lines), WordsOnLine);

  // A header can have a title of a few lines above it.
  constexpr size_t kMaxTitleLines = 5;
  size_t start = 0;
  for (size_t i = 0; i < std::min(lines.size(), kMaxTitleLines); ++i) {
    const auto is_header = [&](const std::string& name) { return absl::EqualsIgnoreCase(lines[i][0], name); };
    if (lines[i].size() == 1 && std::ranges::any_of(Names{param, "value", "values", "commit"}, is_header)) {
      start = i + 1;
    }
  }

  Names values;
  for (size_t i = start; i < lines.size(); ++i) {
    const Names& words = lines[i];
    if (words.empty()) continue;
    // As `git log --oneline` prints it. Anywhere else, the second word could be another value.
    const bool is_log_line = IsCommit(words[0]) && !std::ranges::all_of(words, IsCommit);
    if (words.size() > 1 && !is_log_line) {
      throw InvalidInput("{}:{}: {} is followed by {}; put one value on each line, and # before a title or a note",
                         file_name, i + 1, Quoted(words[0]), Quoted(words[1]));
    }
    values.push_back(words[0]);
  }
  return values;
}

}  // namespace harrow::cli::bisect
