#include "common/model/model_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/user_file.h"

namespace harrow {
namespace {

// As many as a job can run.
constexpr size_t kMaxListedModels = 2'000'000;

// What stands before any comment, split at commas, semicolons and tabs, and without the quotes of a spreadsheet.
Names FieldsOf(std::string_view line) {
  line = Trimmed(line);
  const auto starts_line = [&](std::string_view start) { return line.starts_with(start); };
  if (std::ranges::any_of(std::array{"#", "\"#", "sep=", "```"}, starts_line)) return {};
  Names fields = absl::StrSplit(std::string(line.substr(0, line.find(" #"))), absl::ByAnyChar(",;\t"));
  for (std::string& field : fields) {
    std::string_view bare = Trimmed(field);
    if (bare.size() >= 2 && bare.starts_with('"') && bare.ends_with('"')) bare = bare.substr(1, bare.size() - 2);
    field = std::string(Trimmed(bare));
  }
  return fields;
}

bool IsHeader(const std::string& field) {
  static constexpr std::array<std::string_view, 7> kHeaders = {
      "name", "model", "models", "model_name", "model name", "name batch_size", "name batch"};
  return std::ranges::find(kHeaders, absl::AsciiStrToLower(field)) != kHeaders.end();
}

bool IsNumber(const std::string& word) { return word.find_first_not_of("0123456789") == std::string::npos; }

// Tells "hf_bert hf_gpt2", which AMD's harness reads as two names, from a title such as "Nightly models".
bool IsPlainWord(const std::string& word) { return word.find_first_of("_/") == std::string::npos; }

// Without a header, text in a later column could be another model, and dropping it would shrink the plan unseen.
void CheckOnlyNumbersFollow(const Names& fields) {
  for (size_t i = 1; i < fields.size(); ++i) {
    if (IsNumber(fields[i])) continue;
    throw InvalidInput("{} is not a batch size; put one name on each line, or add a header with a `name` column",
                       Quoted(fields[i]));
  }
}

// Without a batch size, the name can only be a model's.
void CheckIsNoSum(const Names& fields) {
  if (fields.size() > 1 && absl::EqualsIgnoreCase(fields.front(), "total") && !fields.back().empty()) {
    throw InvalidInput("{} looks like a spreadsheet's sum; remove the line, or leave only the name if it is a model",
                       Quoted(fields.front()));
  }
}

Names NamesIn(const std::string& field) {
  CheckAtMost(kMaxListedModels, "names", std::ranges::count(field, ' '));
  Names words = absl::StrSplit(field, ' ', absl::SkipEmpty());
  if (words.size() == 2 && IsNumber(words[1])) words.pop_back();
  if (words.size() > 1 && std::ranges::any_of(words, IsPlainWord)) {
    throw InvalidInput("{} is not a model's name; put one name on each line, and # before a title or a note",
                       Quoted(field));
  }
  std::ranges::for_each(words, CheckModelName);
  return words;
}

}  // namespace

Names ParseModelList(std::string_view bytes, std::string_view file_name) {
  const std::string text = DecodeUserFile(bytes, file_name);
  try {
    CheckTableSize(text, kMaxListedModels);
  } catch (const InvalidInput& error) {
    throw InvalidInput("{}: {}", file_name, error.what());
  }
  const std::vector<std::string_view> lines = Split(text, '\n');

  // A header says which column to read, and can have a title of a few lines above it. Further down, "model" is a model.
  constexpr size_t kMaxTitleLines = 5;
  size_t first_line = 0;
  size_t column = 0;
  for (size_t i = 0; i < std::min(lines.size(), kMaxTitleLines) && first_line == 0; ++i) {
    const Names fields = FieldsOf(lines[i]);
    const auto header = std::ranges::find_if(fields, IsHeader);
    if (header == fields.end()) continue;
    first_line = i + 1;
    column = header - fields.begin();
  }

  Names names;
  for (size_t i = first_line; i < lines.size(); ++i) {
    const Names fields = FieldsOf(lines[i]);
    try {
      CheckIsNoSum(fields);
      if (first_line == 0) CheckOnlyNumbersFollow(fields);
      if (column < fields.size()) std::ranges::move(NamesIn(fields[column]), std::back_inserter(names));
      CheckAtMost(kMaxListedModels, "names", names.size());
    } catch (const InvalidInput& error) {
      throw InvalidInput("{}:{}: {}", file_name, i + 1, error.what());
    }
  }
  return WithoutRepeats(std::move(names));
}

Names WithoutRepeats(Names names) {
  std::unordered_set<std::string> seen;
  std::erase_if(names, [&](const std::string& name) { return !seen.insert(name).second; });
  return names;
}

}  // namespace harrow
