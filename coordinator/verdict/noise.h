#pragma once

#include <cstddef>
#include <span>

// Whether a measurement has changed, or only wobbled.
namespace harrow::verdict {

inline constexpr size_t kMinHistory = 3;
inline constexpr size_t kMaxHistory = 20;
// Nights that share nothing but the code differ by less than this too often to raise an alarm.
inline constexpr double kMinTolerance = 0.10;

struct Norm {
  double usual = 0;
  // As a fraction of `usual`.
  double tolerance = kMinTolerance;

  bool IsWorse(double value, bool lower_is_better) const;
  bool IsBetter(double value, bool lower_is_better) const { return IsWorse(value, !lower_is_better); }
};

// `history` is oldest first, all above 0, and not empty.
//
// The usual value is the median of the last three: one bad night does not move it, and a real step has by the third.
// The tolerance grows with the median change from one value to the next, which steps and outliers hardly affect.
Norm NormOf(std::span<const double> history);

}  // namespace harrow::verdict
