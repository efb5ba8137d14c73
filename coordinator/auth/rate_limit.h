#pragma once

#include <absl/time/time.h>

#include <mutex>
#include <string>
#include <unordered_map>

namespace harrow::auth {

// Holds each token to so many calls a second, after a burst of a few seconds' worth. Any thread may call.
class RateLimit {
 public:
  // 0 for no limit.
  explicit RateLimit(uint32_t calls_per_second) : calls_per_second_(calls_per_second) {}

  // Counts a call, or throws RESOURCE_EXHAUSTED.
  void Admit(const std::string& secret, absl::Time now);

  // How soon a token that is at its limit may call again.
  absl::Duration Interval() const { return absl::Seconds(1) / calls_per_second_; }

 private:
  uint32_t calls_per_second_;
  std::mutex mutex_;
  // By the secret's hash: when its calls so far will have been paid off. Those that are paid off are forgotten, so
  // made-up tokens cannot fill it.
  std::unordered_map<size_t, absl::Time> paid_off_at_;  // Guarded by mutex_.
  absl::Time next_tidying_;                             // Guarded by mutex_.
};

}  // namespace harrow::auth
