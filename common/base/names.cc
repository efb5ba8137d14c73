#include "common/base/names.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {
namespace {

constexpr size_t kMaxNameLength = 200;
constexpr size_t kMaxModelNameLength = 1000;
constexpr size_t kMaxListedChoices = 16;
constexpr size_t kMaxListedBytes = 2000;

bool IsMadeOf(std::string_view name, std::string_view punctuation) {
  return !name.empty() && name.size() <= kMaxNameLength && std::ranges::all_of(name, [&](char c) {
    return absl::ascii_isalnum(c) || punctuation.find(c) != std::string_view::npos;
  });
}

// Levenshtein's distance, blind to letter case.
size_t EditDistance(std::string_view a, std::string_view b) {
  a = a.substr(0, kMaxNameLength);
  b = b.substr(0, kMaxNameLength);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    size_t diagonal = row[0]++;
    for (size_t j = 0; j < b.size(); ++j) {
      const size_t replaced = diagonal + (absl::ascii_tolower(letter) == absl::ascii_tolower(b[j]) ? 0 : 1);
      diagonal = std::exchange(row[j + 1], std::min({replaced, row[j] + 1, row[j + 1] + 1}));
    }
  }
  return row.back();
}

}  // namespace

void CheckName(std::string_view noun, std::string_view name) {
  if (!IsMadeOf(name, "._+-") || !absl::ascii_isalnum(name.front())) {
    throw InvalidInput("{} cannot name {}: use letters, digits and ._+- and start with a letter or digit", Quoted(name),
                       noun);
  }
}

void CheckVariableName(std::string_view noun, std::string_view name) {
  if (!IsMadeOf(name, "_-")) throw InvalidInput("{} cannot name {}: use letters, digits, _ and -", Quoted(name), noun);
}

void CheckSecretName(std::string_view name) {
  if (!IsMadeOf(name, "_") || absl::ascii_isdigit(name.front()) || name.starts_with("HARROW_")) {
    throw InvalidInput(
        "{} cannot name a secret: use a variable's name, such as HF_TOKEN, that does not start with HARROW_",
        Quoted(name));
  }
}

void CheckLabel(std::string_view name, std::string_view value) {
  CheckName("a label", name);
  if (std::ranges::count(kDeviceFacts, name) > 0) {
    throw InvalidInput("{} cannot name a label: every device already has that fact", Quoted(name));
  }
  if (Printable(value) != value) throw InvalidInput("label {} must be one line of UTF-8", name);
  if (value.find(',') != std::string_view::npos) {
    throw InvalidInput("label {} has a comma, so no runner could name it", name);
  }
}

void CheckImageName(std::string_view name) {
  constexpr size_t kMaxLength = 500;
  const auto is_allowed = [](char c) { return absl::ascii_isalnum(c) || absl::StrContains("._-/:@", c); };
  if (name.empty() || name.size() > kMaxLength || !absl::ascii_isalnum(name.front()) ||
      !std::ranges::all_of(name, is_allowed)) {
    throw InvalidInput("{} cannot name an image: write it as in ghcr.io/org/cuda:12.4", Quoted(name));
  }
}

void CheckModelName(std::string_view name) {
  if (std::ranges::any_of(name, absl::ascii_iscntrl)) {
    throw InvalidInput("{} cannot name a model: remove its tab, line end, colour code or other control character",
                       Quoted(name));
  }
  if (name.empty() || name.size() > kMaxModelNameLength) {
    throw InvalidInput("{} cannot name a model: use one line of at most {} bytes", Quoted(name), kMaxModelNameLength);
  }
}

std::string VariableName(std::string_view name) {
  std::string variable = absl::AsciiStrToUpper(std::string(name));
  std::ranges::replace(variable, '-', '_');
  return variable;
}

std::string UnknownName(std::string_view noun, std::string_view name, const Names& choices) {
  const std::string unknown = fmt::format("unknown {} {}", noun, Quoted(name));
  if (choices.empty()) return unknown + "; there are none";
  std::vector<size_t> distances;
  for (const std::string& choice : choices) distances.push_back(EditDistance(name, choice));
  const auto least = std::ranges::min_element(distances);
  const std::string& nearest = choices[least - distances.begin()];
  const std::string listed =
      Printable(Shortened(fmt::format("choices: {}", fmt::join(choices, ", ")), kMaxListedBytes));
  const bool is_short_list = choices.size() <= kMaxListedChoices;
  // A far-fetched guess is worse than none: someone may take it.
  if (*least > std::clamp<size_t>(std::max(name.size(), nearest.size()) / 2, 2, kMaxNameLength / 2)) {
    return fmt::format("{} ({})", unknown, is_short_list ? listed : "the nearest is " + Quoted(nearest));
  }
  return fmt::format("{}; did you mean {}?{}", unknown, Quoted(nearest),
                     is_short_list && choices.size() > 1 ? " (" + listed + ')' : "");
}

bool AreAlike(std::string_view a, std::string_view b) {
  return EditDistance(a, b) <= std::min({a.size(), b.size(), kMaxNameLength}) / 4;
}

Values ParseAssignments(const Names& assignments, std::string_view option) {
  Values values;
  for (const std::string& assignment : assignments) {
    const size_t equals = assignment.find('=');
    if (equals == 0 || equals == std::string::npos) {
      throw InvalidInput("{} takes NAME=VALUE, not {}", option, Quoted(assignment));
    }
    values[assignment.substr(0, equals)] = assignment.substr(equals + 1);
  }
  return values;
}

}  // namespace harrow
