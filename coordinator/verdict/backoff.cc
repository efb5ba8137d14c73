#include "coordinator/verdict/backoff.h"

#include <algorithm>

namespace harrow::verdict {

std::optional<absl::Time> NextTry(std::span<const absl::Time> asked_at, absl::Duration period) {
  constexpr size_t kMinTries = 3;
  // Doubling needs 11 tries. The limit is for a clock that is set back meanwhile.
  constexpr size_t kMaxTries = 12;
  if (asked_at.empty()) return absl::InfinitePast();
  const absl::Duration lasted = asked_at.back() - asked_at.front();
  if (asked_at.size() >= (lasted < period ? kMaxTries : kMinTries)) return std::nullopt;
  const absl::Duration shortest = period / 300;
  return asked_at.back() + std::max(shortest, std::min(lasted, period - lasted));
}

}  // namespace harrow::verdict
