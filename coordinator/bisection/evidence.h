#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/bisect/judge.h"
#include "common/model/suite_file.h"
#include "harrow/storage/v1/bisection.pb.h"

namespace harrow::bisection {

// For one of the search's cases, with no values yet.
bisect::Target TargetOf(const plan::Search& search, const v1::Result& original);

// The last commit up to `last` that says that it reverts the one at `position`.
std::optional<size_t> RevertOf(const plan::Range& range, size_t position, size_t last);

// Whether that one of the search's others went bad between its two checks.
bool IsConfirmed(const plan::Range& range, const plan::Search& search, int other);

// Pure: what the trials of a search's example amount to. Positions are those of the range's commits.
class Evidence {
 public:
  Evidence(const plan::Range& range, const plan::Search& search);
  Evidence(const Evidence&) = delete;
  Evidence& operator=(const Evidence&) = delete;

  size_t first() const { return first_; }
  size_t last() const { return first_ + target_.values.size() - 1; }

  // It has come out both ways too often for any commit to be blamed.
  bool IsFlaky() const { return wavers_ > 1; }
  // Empty once more trials would tell nothing.
  bisect::Positions NextProbes(size_t width) const { return InRange(search_.NextProbes(width)); }
  // The first bad commit is one of these. Empty until it has been good at an older commit and bad at a newer.
  bisect::Positions Suspects() const;
  // Once there are no more probes.
  bool HasCulprit() const;
  // For a measured metric: a commit that is on the line between good and bad, so that noise decides which it is.
  std::optional<size_t> Plateau() const;
  bool WasTriedAt(size_t commit) const;
  bool WasGoodAt(size_t commit) const;
  // Of the metric, as a fraction. 0 unless it was measured at both.
  double Change(size_t from, size_t to) const;

  std::string Progress() const;
  std::string WhyNoCulprit() const;

 private:
  bisect::Positions InRange(bisect::Positions positions) const;
  std::string Name(size_t commit) const;

  size_t first_;
  bisect::Target target_;
  std::vector<bisect::Trial> trials_;
  bisect::Judge judge_;
  std::vector<std::vector<bisect::Reading>> readings_;
  // How often a commit was both good and bad.
  int wavers_;
  bisect::Search search_;
};

}  // namespace harrow::bisection
