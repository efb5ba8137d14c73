#include "common/base/placeholders.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <functional>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {
namespace {

bool IsPlaceholderName(std::string_view name) {
  return !name.empty() &&
         std::ranges::all_of(name, [](char c) { return absl::ascii_isalnum(c) || c == '_' || c == '-'; });
}

std::string ReplacePlaceholders(std::string_view text, const std::function<std::string(const std::string&)>& value_of) {
  std::string result;
  for (size_t close = 0; (close = text.find("}}")) != std::string_view::npos; text.remove_prefix(close + 2)) {
    const size_t open = text.rfind("{{", close);
    const std::string name(open == std::string_view::npos ? "" : Trimmed(text.substr(open + 2, close - open - 2)));
    if (IsPlaceholderName(name)) {
      result.append(text.substr(0, open)).append(value_of(name));
    } else {
      result.append(text.substr(0, close + 2));
    }
  }
  return result.append(text);
}

}  // namespace

std::string FillPlaceholders(std::string_view text, const Values& values) {
  return ReplacePlaceholders(text, [&](const std::string& name) {
    const auto found = values.find(name);
    if (found == values.end()) throw InvalidInput("{}", UnknownName("placeholder", name, KeysOf(values)));
    return found->second;
  });
}

Names PlaceholdersIn(std::string_view text) {
  Names names;
  ReplacePlaceholders(text, [&](const std::string& name) { return names.emplace_back(name); });
  return names;
}

}  // namespace harrow
