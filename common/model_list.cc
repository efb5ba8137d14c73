#include "common/model_list.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <unordered_set>

#include "common/error.h"
#include "common/text.h"

namespace harrow {
namespace {

// What stands before the first comment, comma, semicolon or tab, without the quotes of a spreadsheet.
std::string FirstField(std::string_view line) {
  line = Trimmed(line);
  if (line.starts_with('#') || line.starts_with("\"#") || line.starts_with("sep=")) return "";
  std::string_view field = Trimmed(line.substr(0, std::min(line.find_first_of(",;\t"), line.find(" #"))));
  if (field.size() >= 2 && field.starts_with('"') && field.ends_with('"')) field = field.substr(1, field.size() - 2);
  return std::string(Trimmed(field));
}

bool IsHeader(const std::string& field) {
  static constexpr std::array<std::string_view, 7> kHeaders = {
      "name", "model", "models", "model_name", "model name", "name batch_size", "name batch"};
  return std::ranges::find(kHeaders, absl::AsciiStrToLower(field)) != kHeaders.end();
}

bool IsNumber(const std::string& word) { return word.find_first_not_of("0123456789") == std::string::npos; }

// Tells "hf_bert hf_gpt2", which AMD's harness reads as two names, from a title such as "Nightly models".
bool IsPlainWord(const std::string& word) { return word.find_first_of("_/") == std::string::npos; }

Names NamesIn(const std::string& field) {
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
  const std::string text = DecodeText(bytes);
  Names fields;
  for (const std::string_view line : Split(text, '\n')) fields.push_back(FirstField(line));

  // A header can have a title of a few lines above it. Further down, "model" is a model.
  constexpr ptrdiff_t kMaxTitleLines = 5;
  const auto top = fields.begin() + std::min(std::ssize(fields), kMaxTitleLines);
  const auto header = std::find_if(fields.begin(), top, IsHeader);

  Names names;
  for (auto field = header == top ? fields.begin() : header + 1; field != fields.end(); ++field) {
    try {
      std::ranges::move(NamesIn(*field), std::back_inserter(names));
    } catch (const InvalidInput& error) {
      throw InvalidInput("{}:{}: {}", file_name, field - fields.begin() + 1, error.what());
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
