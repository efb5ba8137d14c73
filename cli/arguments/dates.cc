#include "cli/arguments/dates.h"

#include <absl/time/clock.h>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::cli {
namespace {

absl::Time DateOrOffset(const std::string& text, std::string_view option, int direction) {
  if (const std::optional<absl::Time> date = ParseDate(text)) return *date;
  try {
    return absl::Now() + direction * ParseDuration(text);
  } catch (const InvalidInput&) {
    throw InvalidInput("{} takes a date such as 2027-03-19, or a duration of up to a year such as 12h or 30d, not {}",
                       option, Quoted(text));
  }
}

}  // namespace

std::optional<absl::Time> ParseDate(const std::string& text) {
  // Without this, 19-03-26 would be in the year 19.
  if (text.find('-') != 4) return std::nullopt;
  for (const char* form : {"%Y-%m-%d", "%Y-%m-%d%ET%H:%M:%E*S%Ez", "%Y-%m-%d %H:%M:%E*S %Ez", "%Y-%m-%d%ET%H:%M:%E*S",
                           "%Y-%m-%d %H:%M:%E*S", "%Y-%m-%d%ET%H:%M%Ez", "%Y-%m-%d%ET%H:%M", "%Y-%m-%d %H:%M"}) {
    if (absl::Time time; absl::ParseTime(form, text, absl::LocalTimeZone(), &time, nullptr)) return time;
  }
  return std::nullopt;
}

absl::Time ParsePast(const std::string& text, std::string_view option) { return DateOrOffset(text, option, -1); }
absl::Time ParseFuture(const std::string& text, std::string_view option) { return DateOrOffset(text, option, 1); }

}  // namespace harrow::cli
