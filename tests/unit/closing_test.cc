#include "tests/unit/catch.h"
#include "tests/unit/lab.h"

namespace harrow::scheduler {
namespace {

void ConnectFor(Lab& lab, absl::Duration time, int cards) {
  lab.scheduler.Connect("a", Cards(cards), {}, lab.now);
  lab.scheduler.SetClosingTime("a", lab.now + time);
}

}  // namespace

TEST_CASE("a host that must stop takes the longest tasks that fit its time with a margin") {
  Lab lab;
  lab.scheduler.AddStage({.id = 1, .job = 1}, Lasting(10, {70, 50, 47, 20}));
  ConnectFor(lab, absl::Minutes(60), 4);
  CHECK(lab.Dispatch() == Names{"a/0:12", "a/1:13"});

  lab.scheduler.Connect("b", Cards(2), {}, lab.now);
  CHECK(lab.Dispatch() == Names{"b/0:10", "b/1:11"});
}

TEST_CASE("a task that was never seen starts only early in a host's time, unless its timeout fits") {
  const int timeout = GENERATE(10, 120);
  Lab lab;
  lab.Add({.id = 1, .job = 1, .timeout = absl::Minutes(timeout)}, {1, 2, 3});
  ConnectFor(lab, absl::Minutes(60), 1);
  CHECK(lab.Dispatch() == Names{"a/0:1"});

  lab.now += absl::Minutes(29);
  CHECK(lab.Finish("a/0") == Names{"a/0:2"});
  lab.now += absl::Minutes(2);
  CHECK(lab.Finish("a/0") == (timeout == 10 ? Names{"a/0:3"} : Names{}));
}

TEST_CASE("a rerun waits for another host only while that host has time for it") {
  Lab lab;
  lab.scheduler.AddStage({.id = 1, .job = 1}, Lasting(10, {5}));
  ConnectFor(lab, absl::Hours(1), 1);
  REQUIRE(lab.Dispatch() == Names{"a/0:10"});
  lab.scheduler.Connect("b", Cards(1), {}, lab.now);
  lab.scheduler.EnqueueRerun(1, {.task = 7, .last = {"b", "0"}, .expected = absl::Minutes(40)});
  CHECK(lab.Dispatch().empty());

  lab.now += absl::Minutes(11);
  lab.scheduler.Renew("a", lab.now);
  CHECK(lab.Dispatch() == Names{"b/0:7"});
}

TEST_CASE("the demand on a new host is the waiting tasks that fit its devices and its time") {
  Lab lab;
  lab.scheduler.AddStage({.id = 1, .job = 1}, Lasting(10, {70, 30, 20}));
  CHECK(lab.scheduler.DemandFor(Card("0"), 1, absl::Hours(4), 100) == 3);
  CHECK(lab.scheduler.DemandFor(Card("0"), 1, absl::Hours(1), 100) == 2);

  ConnectFor(lab, absl::Hours(1), 1);
  lab.Dispatch();
  CHECK(lab.scheduler.DemandFor(Card("0"), 1, absl::Hours(1), 100) == 1);
}

}  // namespace harrow::scheduler
