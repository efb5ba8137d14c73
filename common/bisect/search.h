#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace harrow::bisect {

// What one trial says about its value.
enum class Reading : std::uint8_t { kGood, kBad, kMixed, kUnusable };

// Positions in the list of values.
using Positions = std::vector<size_t>;

// Pure: from the readings so far to what to try next. It remembers nothing between rounds, so a reading that is
// outvoted later takes with it everything that was concluded from it.
class Search {
 public:
  enum class State : std::uint8_t {
    // No value has given an answer.
    kNoAnswer,
    // The outermost values that gave one agree.
    kAllGood,
    kAllBad,
    // The first bad value is one of `suspects`.
    kNarrowed,
  };

  struct Conclusion {
    State state = State::kNoAnswer;
    // The list runs from bad to good.
    bool is_reversed = false;
    size_t last_good = 0;
    // From the value after `last_good` to the first that is known to be bad.
    Positions suspects;
    // Good values beyond the suspects.
    Positions later_good;
  };

  // `readings` has an entry for each value. The two values at the change are tried `repeats` more times.
  Search(const std::vector<std::vector<Reading>>& readings, int repeats);

  // At most `width`, and a value may come twice. Empty when more trials would tell nothing.
  Positions NextProbes(size_t width) const;

  const Conclusion& conclusion() const { return conclusion_; }

 private:
  struct Votes {
    int good = 0;
    int bad = 0;
    int trials = 0;
  };

  // Positive for good and negative for bad; 0 for a tie, or if it was given up on.
  int NetVotes(size_t value) const;
  // How many more trials would settle it, if they all agreed.
  int TrialsToSettle(size_t value) const;
  bool IsGivenUp(size_t value) const;

  Conclusion Assess() const;
  // The values that have no answer yet, and whose answer could change the conclusion.
  Positions OpenValues() const;
  Positions Confirmations(const Positions& open) const;

  std::vector<Votes> votes_;
  // The lead that one answer needs over the other.
  int margin_;
  // The values whose net votes are not 0.
  Positions answered_;
  Conclusion conclusion_;
};

}  // namespace harrow::bisect
