#include "coordinator/triggers/cron.h"

#include "common/base/names.h"
#include "tests/unit/catch.h"

namespace harrow::triggers {
namespace {

// The next three times, in UTC, after a time in UTC.
Names NextThree(const std::string& expression, const std::string& after, const std::string& zone_name = "UTC") {
  constexpr const char* kFormat = "%Y-%m-%d %H:%M";
  absl::TimeZone zone;
  absl::Time time;
  REQUIRE(absl::LoadTimeZone(zone_name, &zone));
  REQUIRE(absl::ParseTime(kFormat, after, &time, nullptr));
  Names times;
  while (times.size() < 3) {
    time = Cron(expression).Next(time, zone);
    times.push_back(absl::FormatTime(kFormat, time, absl::UTCTimeZone()));
  }
  return times;
}

}  // namespace

TEST_CASE("cron reads lists, ranges, steps and names") {
  CHECK(NextThree("30 9 * * *", "2026-03-18 09:30") ==
        Names{"2026-03-19 09:30", "2026-03-20 09:30", "2026-03-21 09:30"});
  CHECK(NextThree("*/40 22-23 * * *", "2026-03-18 22:01") ==
        Names{"2026-03-18 22:40", "2026-03-18 23:00", "2026-03-18 23:40"});
  CHECK(NextThree("0 0 * MAR fri,0", "2026-03-26 00:00") ==
        Names{"2026-03-27 00:00", "2026-03-29 00:00", "2027-03-05 00:00"});
  CHECK(NextThree("0 0 29 2 *", "2026-01-01 00:00") ==
        Names{"2028-02-29 00:00", "2032-02-29 00:00", "2036-02-29 00:00"});
  CHECK(NextThree("@monthly", "2026-12-25 00:00") == Names{"2027-01-01 00:00", "2027-02-01 00:00", "2027-03-01 00:00"});
}

TEST_CASE("with both day fields restricted, either day fires") {
  CHECK(NextThree("0 0 1 * mon", "2026-03-25 00:00") ==
        Names{"2026-03-30 00:00", "2026-04-01 00:00", "2026-04-06 00:00"});
}

TEST_CASE("a time that summer time skips fires at the change, and one that it repeats fires once") {
  const std::string zone = "America/Los_Angeles";
  CHECK(NextThree("30 2 * * *", "2026-03-07 00:00", zone) ==
        Names{"2026-03-07 10:30", "2026-03-08 10:00", "2026-03-09 09:30"});
  CHECK(NextThree("30 1 * * *", "2026-10-31 00:00", zone) ==
        Names{"2026-10-31 08:30", "2026-11-01 08:30", "2026-11-02 09:30"});
  CHECK(NextThree("30 1 * * *", "2026-11-01 09:10", zone).front() == "2026-11-02 09:30");
}

TEST_CASE("a cron expression that could never fire as meant is refused") {
  for (const char* text :
       {"", "* * * *", "60 * * * *", "0 0 31 2 *", "5-1 * * * *", "*/0 * * * *", "1,,2 * * * *", "0 0 * * monday"}) {
    INFO(text);
    CHECK_THROWS(Cron(text));
  }
}

}  // namespace harrow::triggers
