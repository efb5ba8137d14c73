#include "coordinator/scheduler/pace.h"

#include <algorithm>
#include <cmath>

#include "coordinator/scheduler/backlog.h"

namespace harrow::scheduler {
namespace {

template <typename Measure>
double MedianOver(const std::vector<Pace::Sample>& samples, const Measure& measure) {
  std::vector<double> values;
  std::ranges::transform(samples, std::back_inserter(values), measure);
  std::ranges::sort(values);
  return values[(values.size() - 1) / 2];
}

}  // namespace

Pace::Pace(std::vector<Sample> ended, const std::vector<Sample>& running) {
  // One that is not yet late is taken to keep the pace of those that have ended.
  Pace so_far = Fit(ended);
  // The quickest end first, so a few of them prove nothing.
  if (so_far.factor_ < 1 && ended.size() <= running.size()) so_far = {};
  for (const auto& [expected, seconds] : running) {
    ended.push_back({expected, std::max(seconds, so_far.Predict(expected))});
  }
  *this = Fit(ended);
}

Pace Pace::Fit(const std::vector<Sample>& samples) {
  constexpr size_t kFewestSamples = 3;
  if (samples.size() < kFewestSamples) return {};
  Pace scaled;
  scaled.factor_ = MedianOver(samples, [](const Sample& s) { return s.seconds / s.expected_seconds; });
  Pace shifted;
  shifted.extra_seconds_ = MedianOver(samples, [](const Sample& s) { return s.seconds - s.expected_seconds; });
  const auto error = [&](const Pace& pace) {
    return MedianOver(samples, [&](const Sample& s) { return std::abs(pace.Predict(s.expected_seconds) - s.seconds); });
  };
  // The longest run first, and what they have lost in seconds is more often too much for the short ones than too
  // little.
  return shifted.extra_seconds_ > 0 && 2 * error(shifted) < error(scaled) ? shifted : scaled;
}

absl::Duration Pace::Correct(absl::Duration expected) const {
  return expected == kUnknownTime ? expected : absl::Seconds(Predict(absl::ToDoubleSeconds(expected)));
}

}  // namespace harrow::scheduler
