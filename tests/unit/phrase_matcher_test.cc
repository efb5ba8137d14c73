#include "agent/health/phrase_matcher.h"

#include <string>

#include "tests/unit/catch.h"

namespace harrow::agent {

TEST_CASE("a phrase matcher finds each phrase wherever it stands, and no part of one") {
  const std::vector<std::string_view> phrases = {"GPU HANG", "GPU reset begin", "poison is consumed"};
  const PhraseMatcher matcher(phrases);
  const size_t before = GENERATE(range(0, 12));
  const size_t after = GENERATE(0, 1, 9);
  const auto among_dots = [&](std::string_view text) {
    return std::string(before, '.').append(text).append(after, '.');
  };
  CHECK_FALSE(matcher.IsFoundIn(among_dots("")));
  for (const std::string_view phrase : phrases) {
    CHECK(matcher.IsFoundIn(among_dots(phrase)));
    CHECK(matcher.IsFoundIn(among_dots(std::string(phrase.substr(0, 6)).append(phrase))));
    CHECK_FALSE(matcher.IsFoundIn(among_dots(phrase.substr(1))));
    CHECK_FALSE(matcher.IsFoundIn(among_dots(phrase.substr(0, phrase.size() - 1))));
  }
}

}  // namespace harrow::agent
