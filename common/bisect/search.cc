#include "common/bisect/search.h"

#include <algorithm>
#include <cstdlib>
#include <numeric>

namespace harrow::bisect {
namespace {

// When this many values have told nothing and none has told anything, the fault is hardly in the values.
constexpr int kMaxInconclusiveValues = 8;

// Cuts the stretches of consecutive values into pieces as even as can be. Values that do not build come in stretches
// too, so this also keeps away from those that are known.
Positions Spread(const Positions& values, size_t count) {
  struct Stretch {
    size_t start = 0;
    size_t length = 0;
    size_t cuts = 0;

    double Piece() const { return static_cast<double>(length - cuts) / static_cast<double>(cuts + 1); }
  };
  std::vector<Stretch> stretches;
  for (const size_t value : values) {
    if (stretches.empty() || stretches.back().start + stretches.back().length != value) stretches.push_back({value});
    ++stretches.back().length;
  }
  for (size_t i = 0; i < std::min(count, values.size()); ++i) {
    ++std::ranges::max_element(stretches, {}, &Stretch::Piece)->cuts;
  }
  Positions probes;
  for (const auto& [start, length, cuts] : stretches) {
    for (size_t cut = 1; cut <= cuts; ++cut) probes.push_back(start + cut * (length + 1) / (cuts + 1) - 1);
  }
  return probes;
}

}  // namespace

Search::Search(const std::vector<std::vector<Reading>>& readings, int repeats) : margin_(1 + repeats) {
  for (const std::vector<Reading>& of_value : readings) {
    const auto count = [&](Reading reading) { return static_cast<int>(std::ranges::count(of_value, reading)); };
    votes_.push_back({.good = count(Reading::kGood) + count(Reading::kMixed),
                      .bad = count(Reading::kBad) + count(Reading::kMixed),
                      .trials = static_cast<int>(of_value.size())});
  }
  // A case that has been both good and bad at one value needs a wider margin.
  if (std::ranges::any_of(votes_, [](const Votes& votes) { return votes.good > 0 && votes.bad > 0; })) ++margin_;
  for (size_t value = 0; value < votes_.size(); ++value) {
    if (NetVotes(value) != 0) answered_.push_back(value);
  }
  conclusion_ = Assess();
}

Positions Search::NextProbes(size_t width) const {
  const auto tried = std::ranges::count_if(votes_, [](const Votes& votes) { return votes.trials > 0; });
  if (conclusion_.state == State::kNoAnswer && tried >= kMaxInconclusiveValues) return {};

  Positions probes;
  // A good value beyond it says that the first bad one may have failed by chance, and all else rests on that one.
  if (!conclusion_.later_good.empty() && TrialsToSettle(conclusion_.suspects.back()) > 0) {
    probes.push_back(conclusion_.suspects.back());
  }
  const Positions open = OpenValues();
  Positions untried;
  for (const size_t value : open) {
    const Votes& votes = votes_[value];
    const bool is_end = value == 0 || value + 1 == votes_.size();
    const bool is_tied = votes.good > 0 && !IsGivenUp(value);
    if (is_tied || (is_end && votes.trials == 0)) {
      probes.push_back(value);
    } else if (votes.trials == 0) {
      untried.push_back(value);
    }
  }
  if (probes.size() < width) std::ranges::copy(Spread(untried, width - probes.size()), std::back_inserter(probes));
  if (probes.empty()) probes = Confirmations(open);
  probes.resize(std::min(probes.size(), width));
  return probes;
}

int Search::NetVotes(size_t value) const { return IsGivenUp(value) ? 0 : votes_[value].good - votes_[value].bad; }

int Search::TrialsToSettle(size_t value) const {
  return std::max(0, margin_ - std::abs(votes_[value].good - votes_[value].bad));
}

bool Search::IsGivenUp(size_t value) const { return TrialsToSettle(value) > 0 && votes_[value].trials > 2 * margin_; }

Search::Conclusion Search::Assess() const {
  if (answered_.empty()) return {};
  const auto is_bad = [&](size_t value) { return NetVotes(value) < 0; };
  const bool is_reversed = is_bad(answered_.front());
  if (is_reversed == is_bad(answered_.back())) return {.state = is_reversed ? State::kAllBad : State::kAllGood};

  Positions order(votes_.size());
  std::iota(order.begin(), order.end(), 0);
  if (is_reversed) std::ranges::reverse(order);
  const auto is_good = [&](size_t value) { return NetVotes(value) > 0; };
  const auto first_bad = std::ranges::find_if(order, is_bad);
  const auto last_good = std::find_if(std::make_reverse_iterator(first_bad), order.rend(), is_good);
  Conclusion conclusion = {.state = State::kNarrowed, .is_reversed = is_reversed, .last_good = *last_good};
  conclusion.suspects.assign(last_good.base(), first_bad + 1);
  std::copy_if(first_bad, order.end(), std::back_inserter(conclusion.later_good), is_good);
  return conclusion;
}

Positions Search::OpenValues() const {
  Positions open;
  if (conclusion_.state == State::kNarrowed) {
    open.assign(conclusion_.suspects.begin(), conclusion_.suspects.end() - 1);
    std::ranges::sort(open);
    return open;
  }
  for (size_t value = 0; value < votes_.size(); ++value) {
    if (answered_.empty() || value < answered_.front() || value > answered_.back()) open.push_back(value);
  }
  return open;
}

Positions Search::Confirmations(const Positions& open) const {
  Positions boundary;
  if (conclusion_.state == State::kNarrowed) {
    boundary = {conclusion_.suspects.back(), conclusion_.last_good};
  } else if (!answered_.empty()) {
    boundary = {answered_.front()};
    if (answered_.size() > 1) boundary.push_back(answered_.back());
  }
  Positions probes;
  for (int turn = 0; turn < margin_; ++turn) {
    std::ranges::copy_if(boundary, std::back_inserter(probes), [&](size_t v) { return TrialsToSettle(v) > turn; });
  }
  // Builds fail by chance too, so a value that stands in the way gets a second try.
  std::ranges::copy_if(open, std::back_inserter(probes), [&](size_t value) { return votes_[value].trials == 1; });
  return probes;
}

}  // namespace harrow::bisect
