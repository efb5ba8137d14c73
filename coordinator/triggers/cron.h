#pragma once

#include <absl/time/civil_time.h>
#include <absl/time/time.h>

#include <bitset>
#include <string>

namespace harrow::triggers {

// The five fields of crontab(5): lists, ranges, steps and English names, or a word such as @daily.
class Cron {
 public:
  // Refuses an expression that is malformed, or that names no date that exists.
  explicit Cron(const std::string& expression);

  // The first time after `after`. Each time on the zone's clocks counts once: one that a change to summer time skips
  // falls on the change, and one that the change back repeats falls on its first occurrence.
  absl::Time Next(absl::Time after, const absl::TimeZone& zone) const;

 private:
  using Field = std::bitset<60>;

  bool MatchesDay(absl::CivilDay day) const;

  Field minutes_;
  Field hours_;
  Field days_;
  Field months_;
  // Sunday is 7.
  Field weekdays_;
  // When both day fields are restricted, either may match.
  bool either_day_ = false;
};

}  // namespace harrow::triggers
