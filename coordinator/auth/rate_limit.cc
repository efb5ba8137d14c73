#include "coordinator/auth/rate_limit.h"

#include <algorithm>

#include "common/base/error.h"

namespace harrow::auth {
namespace {

constexpr absl::Duration kBurst = absl::Seconds(5);

}  // namespace

void RateLimit::Admit(const std::string& secret, absl::Time now) {
  if (calls_per_second_ == 0 || secret.empty()) return;
  const std::lock_guard lock(mutex_);
  if (now >= next_tidying_) {
    std::erase_if(paid_off_at_, [&](const auto& entry) { return entry.second <= now; });
    next_tidying_ = now + absl::Seconds(1);
  }
  absl::Time& paid_off_at = paid_off_at_[std::hash<std::string>()(secret)];
  if (paid_off_at - now >= kBurst) {
    throw Error(absl::StatusCode::kResourceExhausted,
                fmt::format("too many calls: a token may make {} a second; slow down, or raise the coordinator's "
                            "--rate-limit",
                            calls_per_second_));
  }
  paid_off_at = std::max(paid_off_at, now) + Interval();
}

}  // namespace harrow::auth
