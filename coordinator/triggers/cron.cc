#include "coordinator/triggers/cron.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace harrow::triggers {
namespace {

struct CronRange {
  const char* noun;
  int min;
  int max;
  // For `min` and the values after it.
  std::string_view names;
};

int ParseCronValue(std::string_view text, const CronRange& range) {
  const auto names = Split(range.names, ' ');
  const auto name = std::ranges::find(names, text);
  if (!text.empty() && name != names.end()) return range.min + static_cast<int>(name - names.begin());
  int value = 0;
  if (!absl::SimpleAtoi(std::string(text), &value) || value < range.min || value > range.max) {
    throw InvalidInput("{} in the cron expression is not {} from {} to {}", Quoted(text), range.noun, range.min,
                       range.max);
  }
  return value;
}

std::bitset<60> ParseCronField(std::string_view field, const CronRange& range) {
  std::bitset<60> values;
  for (const std::string_view item : Split(field, ',')) {
    const size_t slash = item.find('/');
    const bool has_step = slash != std::string_view::npos;
    const std::string_view span = item.substr(0, slash);
    const size_t dash = span.find('-');
    const int first = span == "*" ? range.min : ParseCronValue(span.substr(0, dash), range);
    int last = span == "*" || has_step ? range.max : first;
    if (dash != std::string_view::npos) last = ParseCronValue(span.substr(dash + 1), range);
    if (last < first) {
      throw InvalidInput("the range {} in the cron expression runs backwards; split it in two", Quoted(span));
    }
    const int step = has_step ? ParseCronValue(item.substr(slash + 1), {"a step", 1, range.max, ""}) : 1;
    for (int value = first; value <= last; value += step) values.set(value);
  }
  return values;
}

Names CronFields(const std::string& expression) {
  static const Values kWords = {
      {"@hourly", "0 * * * *"}, {"@daily", "0 0 * * *"}, {"@weekly", "0 0 * * 0"}, {"@monthly", "0 0 1 * *"}};
  const std::string text = absl::AsciiStrToLower(std::string(Trimmed(expression)));
  Names fields =
      absl::StrSplit(kWords.contains(text) ? kWords.at(text) : text, absl::ByAnyChar(" \t"), absl::SkipEmpty());
  if (fields.size() != 5) {
    throw InvalidInput("{} is not a cron expression; give minute, hour, day, month and weekday, as in '30 9 * * *'",
                       Quoted(expression));
  }
  return fields;
}

}  // namespace

Cron::Cron(const std::string& expression) {
  const Names fields = CronFields(expression);
  minutes_ = ParseCronField(fields[0], {"a minute", 0, 59, ""});
  hours_ = ParseCronField(fields[1], {"an hour", 0, 23, ""});
  days_ = ParseCronField(fields[2], {"a day", 1, 31, ""});
  months_ = ParseCronField(fields[3], {"a month", 1, 12, "jan feb mar apr may jun jul aug sep oct nov dec"});
  weekdays_ = ParseCronField(fields[4], {"a weekday", 0, 7, "sun mon tue wed thu fri sat"});
  if (weekdays_[0]) weekdays_.set(7);
  either_day_ = !fields[2].starts_with('*') && !fields[4].starts_with('*');

  // In 28 years, every date falls on every weekday.
  absl::CivilDay day(2000);
  while (!MatchesDay(day)) {
    if (++day == absl::CivilDay(2028)) throw InvalidInput("{} names no date that exists", Quoted(expression));
  }
}

bool Cron::MatchesDay(absl::CivilDay day) const {
  const bool by_date = days_[day.day()];
  const bool by_weekday = weekdays_[static_cast<size_t>(absl::GetWeekday(day)) + 1];
  return months_[day.month()] && (either_day_ ? by_date || by_weekday : by_date && by_weekday);
}

absl::Time Cron::Next(absl::Time after, const absl::TimeZone& zone) const {
  for (absl::CivilMinute minute = absl::ToCivilMinute(after, zone) + 1; true; ++minute) {
    while (!MatchesDay(absl::CivilDay(minute))) minute = absl::CivilDay(minute) + 1;
    if (!hours_[minute.hour()] || !minutes_[minute.minute()]) continue;
    const absl::Time time = absl::FromCivil(minute, zone);
    if (time > after) return time;
  }
}

}  // namespace harrow::triggers
