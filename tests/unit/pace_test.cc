#include "coordinator/scheduler/pace.h"

#include "coordinator/scheduler/backlog.h"
#include "tests/unit/catch.h"

namespace harrow::scheduler {
namespace {

double Corrected(const Pace& pace, double seconds) {
  return absl::ToDoubleSeconds(pace.Correct(absl::Seconds(seconds)));
}

}  // namespace

TEST_CASE("tasks that all take two minutes say so, whatever their quick past") {
  const Pace pace({{0.3, 120}, {0.2, 120}, {0.15, 120}, {0.1, 120}}, {{0.1, 5}, {0.05, 5}});
  CHECK(Corrected(pace, 0.05) == Approx(120).margin(1));
  CHECK(pace.Correct(kUnknownTime) == kUnknownTime);
}

TEST_CASE("tasks that take twice or half as long say the same of the short ones") {
  CHECK(Corrected(Pace({{900, 1800}, {600, 1200}, {300, 600}}, {}), 10) == Approx(20));
  CHECK(Corrected(Pace({{900, 450}, {600, 300}, {300, 150}}, {}), 10) == Approx(5));
}

TEST_CASE("tasks that are late count before they end, but one stray does not") {
  CHECK(Corrected(Pace({}, {{2, 60}, {2, 60}, {2, 60}}), 2) == Approx(60));
  CHECK(Corrected(Pace({{100, 100}, {100, 100}}, {{100, 5000}, {100, 1}}), 100) == Approx(100));
  CHECK(Corrected(Pace({{100, 1}, {100, 1}, {100, 1}}, {{100, 2}, {100, 2}, {100, 2}, {100, 2}}), 100) == Approx(100));
  CHECK(Corrected(Pace({{100, 3000}}, {}), 100) == Approx(100));
}

}  // namespace harrow::scheduler
