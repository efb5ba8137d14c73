#pragma once

#include <absl/time/time.h>

#include <vector>

namespace harrow::scheduler {

// How a stage's tasks turn out against their estimates: so many times as long, or so much longer.
class Pace {
 public:
  struct Sample {
    double expected_seconds = 0;
    double seconds = 0;
  };

  Pace() = default;
  // `running` have taken their seconds so far. One stray among them all changes nothing.
  Pace(std::vector<Sample> ended, const std::vector<Sample>& running);

  // An unknown time stays unknown.
  absl::Duration Correct(absl::Duration expected) const;

 private:
  static Pace Fit(const std::vector<Sample>& samples);
  double Predict(double expected_seconds) const { return expected_seconds * factor_ + extra_seconds_; }

  double factor_ = 1;
  double extra_seconds_ = 0;
};

}  // namespace harrow::scheduler
