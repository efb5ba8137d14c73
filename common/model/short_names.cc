#include "common/model/short_names.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {

std::optional<std::string> FullName(std::string_view noun, std::string_view wanted, const Names& names) {
  constexpr int kMaxListed = 10;
  std::set<std::string_view> matches;
  for (const std::string& name : names) {
    if (name == wanted) return name;
    if (wanted.empty() || !name.ends_with(wanted)) continue;
    const char before = name[name.size() - wanted.size() - 1];
    if (!absl::ascii_isalnum(before) && before != '_') matches.insert(name);
  }
  if (matches.empty()) return std::nullopt;
  if (matches.size() == 1) return std::string(*matches.begin());
  std::string choices;
  for (int listed = 0; const std::string_view match : matches) {
    if (++listed > kMaxListed) break;
    choices += "\n  " + Printable(match);
  }
  throw FailedPrecondition("{} end with {}; give more of the name:{}{}", Count(matches.size(), noun), Quoted(wanted),
                           choices, matches.size() > kMaxListed ? "\n  ..." : "");
}

}  // namespace harrow
