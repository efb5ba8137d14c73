#include <algorithm>
#include <functional>

#include "common/bisect/search.h"
#include "tests/unit/catch.h"

namespace harrow::bisect {
namespace {

constexpr size_t kValues = 64;

struct Played {
  Search::Conclusion conclusion;
  size_t trials = 0;
  size_t rounds = 0;
};

// `answer` is given a value, and how often it has been tried before.
Played PlaySearch(size_t width, const std::function<Reading(size_t, size_t)>& answer) {
  std::vector<std::vector<Reading>> readings(kValues);
  for (Played played; true; ++played.rounds) {
    const Search search(readings, 1);
    played.conclusion = search.conclusion();
    const Positions probes = search.NextProbes(width);
    if (probes.empty()) return played;
    REQUIRE(probes.size() <= width);
    REQUIRE(played.trials < 1000);
    for (const size_t value : probes) readings[value].push_back(answer(value, readings[value].size()));
    played.trials += probes.size();
  }
}

Reading BadIf(bool is_bad) { return is_bad ? Reading::kBad : Reading::kGood; }

TEST_CASE("a search takes the rounds that its width allows, from either end") {
  for (const auto& [width, most_rounds] : {std::pair<size_t, size_t>{1, 10}, {2, 6}, {4, 5}, {8, 4}, {64, 2}}) {
    for (size_t culprit = 1; culprit < kValues; ++culprit) {
      CAPTURE(width, culprit);
      const Played forward = PlaySearch(width, [&](size_t value, size_t) { return BadIf(value >= culprit); });
      CHECK(forward.conclusion.suspects == Positions{culprit});
      CHECK(forward.rounds <= most_rounds);
      const Played backward = PlaySearch(width, [&](size_t value, size_t) { return BadIf(value < culprit); });
      CHECK(backward.conclusion.suspects == Positions{culprit - 1});
      CHECK(backward.conclusion.is_reversed);
    }
  }
}

TEST_CASE("no single wrong or lost answer changes what a search finds") {
  for (const size_t width : {1, 3, 8}) {
    for (size_t culprit = 1; culprit < kValues; ++culprit) {
      for (size_t liar = 0; liar < kValues; ++liar) {
        for (const Reading lie : {BadIf(liar < culprit), Reading::kMixed, Reading::kUnusable}) {
          const Played played = PlaySearch(width, [&](size_t value, size_t before) {
            return value == liar && before == 0 ? lie : BadIf(value >= culprit);
          });
          CAPTURE(width, culprit, liar, lie);
          REQUIRE(played.conclusion.suspects == Positions{culprit});
        }
      }
    }
  }
}

TEST_CASE("a stretch without steady answers widens the finding only where it touches the change") {
  for (const Reading blank : {Reading::kUnusable, Reading::kMixed}) {
    const auto suspects = [&](size_t first, size_t last) {
      return PlaySearch(
                 2, [&](size_t value, size_t) { return value >= first && value <= last ? blank : BadIf(value >= 40); })
          .conclusion.suspects;
    };
    CHECK(suspects(0, 38) == Positions{40});
    CHECK(suspects(41, 63) == Positions{40});
    CHECK(suspects(39, 39) == Positions{39, 40});
    CHECK(suspects(39, 41) == Positions{39, 40, 41, 42});
  }
}

TEST_CASE("a search that can find nothing stops early") {
  const Played good = PlaySearch(1, [](size_t, size_t) { return Reading::kGood; });
  CHECK(good.conclusion.state == Search::State::kAllGood);
  CHECK(good.trials == 4);
  const Played blind = PlaySearch(1, [](size_t, size_t) { return Reading::kUnusable; });
  CHECK(blind.conclusion.state == Search::State::kNoAnswer);
  CHECK(blind.trials == 8);
}

}  // namespace
}  // namespace harrow::bisect
