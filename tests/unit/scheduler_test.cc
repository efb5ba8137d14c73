#include "tests/unit/catch.h"
#include "tests/unit/lab.h"

namespace harrow::scheduler {

TEST_CASE("a free device takes the next task, and a busy one takes none") {
  Lab lab;
  lab.scheduler.Connect("a", {Card("0"), Card("1")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1}, {10, 11, 12});
  CHECK(lab.Dispatch() == Names{"a/0:10", "a/1:11"});
  CHECK(lab.Dispatch().empty());
  CHECK(lab.scheduler.Release("a", "2", lab.now));
  CHECK(lab.Dispatch() == Names{"a/1:12"});
  CHECK_FALSE(lab.scheduler.IsDrained(1));
}

TEST_CASE("a rerun waits for another card only while there is one") {
  Lab lab;
  lab.scheduler.Connect("a", {Card("0")}, {}, lab.now);
  lab.scheduler.Connect("b", {Card("0")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1}, {10, 11});
  lab.Dispatch();
  lab.scheduler.Release("a", "1", lab.now);
  lab.scheduler.EnqueueRerun(1, {.task = 10, .last = {"a", "0"}});
  CHECK(lab.Dispatch().empty());
  lab.scheduler.Disconnect("b");
  CHECK(lab.Dispatch() == Names{"a/0:10"});
}

TEST_CASE("a second opinion comes from the same card before one with another driver") {
  const auto card = [](const std::string& id, const std::string& driver) {
    DeviceFacts facts = Card(id);
    facts.facts["driver_version"] = driver;
    return facts;
  };
  Lab lab;
  lab.scheduler.Connect("a", {card("0", "6.8")}, {}, lab.now);
  lab.scheduler.Connect("b", {card("0", "6.10")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1}, {});
  const Rerun rerun = {.task = 10, .last = {"b", "0"}, .like = card("0", "6.10")};
  lab.scheduler.EnqueueRerun(1, rerun);
  CHECK(lab.Dispatch() == Names{"b/0:10"});

  lab.scheduler.Release("b", "1", lab.now);
  lab.scheduler.Connect("c", {card("0", "6.10")}, {}, lab.now);
  lab.scheduler.EnqueueRerun(1, rerun);
  CHECK(lab.Dispatch() == Names{"c/0:10"});
}

TEST_CASE("a host prepares once, and no more hosts prepare than there is work for") {
  Lab lab;
  for (const char* agent : {"a", "b", "c"}) lab.scheduler.Connect(agent, {Card("0"), Card("1")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1, .environment = "e"}, {10, 11, 12});
  CHECK(lab.Dispatch() == Names{"a/0:prepare", "b/0:prepare"});
  lab.scheduler.Release("b", "2", lab.now);
  lab.scheduler.SetPreparation(1, "b", Preparation::kReady);
  CHECK(lab.Dispatch() == Names{"b/0:10", "b/1:11"});
}

TEST_CASE("an environment is given up only when no host has it or may yet") {
  Lab lab;
  for (const char* agent : {"a", "b"}) lab.scheduler.Connect(agent, {Card("0")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1, .environment = "e"}, {10, 11});
  lab.Dispatch();
  lab.scheduler.Release("a", "1", lab.now);
  lab.scheduler.SetPreparation(1, "a", Preparation::kFailed);
  CHECK_FALSE(lab.scheduler.IsUnpreparable(1));
  lab.scheduler.Renew("a", lab.now + kLeaseTimeout);
  lab.scheduler.Expire(lab.now + kLeaseTimeout);
  CHECK(lab.scheduler.IsUnpreparable(1));
}

TEST_CASE("a silent agent loses its leases, and its device stays taken until it reports") {
  Lab lab;
  lab.scheduler.Connect("a", {Card("0")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1}, {10, 11});
  lab.Dispatch();
  CHECK(lab.scheduler.Expire(lab.now + kLeaseTimeout - absl::Seconds(1)).empty());
  CHECK(lab.scheduler.Expire(lab.now + kLeaseTimeout).at(0).leases.at(0).task == 10);

  CHECK(lab.scheduler.Connect("a", {Card("0")}, {{"1", "0"}}, lab.now).ended == Names{"1"});
  CHECK(lab.Dispatch().empty());
  CHECK_FALSE(lab.scheduler.Release("a", "1", lab.now));
  CHECK(lab.Dispatch() == Names{"a/0:11"});
}

TEST_CASE("an agent hears of a lease that it does not hold, and cannot end another's") {
  Lab lab;
  lab.scheduler.Connect("a", {Card("0")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1}, {10});
  lab.Dispatch();
  lab.scheduler.Connect("b", {Card("0")}, {{"1", "0"}}, lab.now);
  CHECK_FALSE(lab.scheduler.Release("b", "1", lab.now));
  CHECK(lab.scheduler.Connect("a", {Card("0")}, {}, lab.now).absent.at(0).attempt == "1");
}

TEST_CASE("GPUs are preferred to CPU slots unless the run says otherwise") {
  const std::vector devices = {Card("0"), Card("1", "intel", "pvc"), Card("2", "cpu", "x86_64")};
  CHECK(ArchitecturesFor({}, devices) == Names{"gfx942", "pvc"});
  CHECK(ArchitecturesFor({}, {devices[2]}) == Names{"x86_64"});
  CHECK(ArchitecturesFor(PinnedTo("x86_64", {}), devices) == Names{"x86_64"});
}

}  // namespace harrow::scheduler
