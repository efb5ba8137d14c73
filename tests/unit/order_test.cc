#include <algorithm>

#include "coordinator/scheduler/rehearsal.h"
#include "tests/unit/catch.h"
#include "tests/unit/lab.h"

namespace harrow::scheduler {
namespace {

// A job of one stage with the same id, whose tasks are numbered from 1000 times that.
void AddLongJob(Lab& lab, JobId job, int priority) {
  lab.scheduler.AddStage({.id = job, .job = job, .priority = priority}, Lasting(job * 1000, std::vector(900, 1)));
}

int64_t CardsOf(const Lab& lab, JobId job) {
  return std::ranges::count_if(lab.running, [&](const auto& entry) { return entry.second.stage == job; });
}

// Each card in turn finishes its task and takes the next.
void PassAMinute(Lab& lab) {
  lab.now += absl::Minutes(1);
  for (const auto& [place, lease] : lab.running) lab.Finish(place);
}

StageSpec WithEnvironment(absl::Duration prepare_time) {
  return {.id = 1, .job = 1, .environment = "e", .warm_hosts = {"warm"}, .prepare_time = prepare_time};
}

Lab& ConnectColdAndWarm(Lab& lab) {
  for (const char* agent : {"cold", "warm"}) lab.scheduler.Connect(agent, Cards(1), {}, lab.now);
  return lab;
}

Rehearsal OnCards(int cards, std::vector<Rehearsal::Part> parts) {
  Rehearsal rehearsal;
  rehearsal.hosts["a"] = Cards(cards);
  rehearsal.parts = std::move(parts);
  for (Rehearsal::Part& part : rehearsal.parts) part.spec.arch = "gfx942";
  rehearsal.length = [](const Lease& lease) { return lease.expected; };
  return rehearsal;
}

}  // namespace

TEST_CASE("within a job, what others need goes first, then what was never seen, then the longest of any stage") {
  Lab lab;
  lab.scheduler.AddStage({.id = 1, .job = 1}, Lasting(10, {2, 9, 5, 5}));
  lab.scheduler.AddStage({.id = 2, .job = 1}, {{20, absl::Minutes(7)}, {21, kUnknownTime}});
  lab.scheduler.AddStage({.id = 3, .job = 1, .is_needed = true}, Lasting(30, {1}));
  lab.scheduler.Connect("a", Cards(7), {}, lab.now);
  CHECK(lab.Dispatch() == Names{"a/0:30", "a/1:21", "a/2:11", "a/3:20", "a/4:12", "a/5:13", "a/6:10"});
}

TEST_CASE("a higher priority takes each card as it comes free, unless no card fits it") {
  Lab lab;
  lab.scheduler.Connect("a", Cards(2), {}, lab.now);
  AddLongJob(lab, 1, 0);
  lab.Dispatch();
  lab.Add({.id = 2, .job = 2, .priority = 1}, {20, 21});
  lab.Add({.id = 3, .job = 3, .priority = 9, .runner = PinnedTo("pvc", {})}, {30});
  CHECK(lab.Dispatch().empty());
  CHECK(lab.Finish("a/1") == Names{"a/1:20"});
  CHECK(lab.Finish("a/0") == Names{"a/0:21"});
  CHECK(lab.Finish("a/0") == Names{"a/0:1002"});
}

TEST_CASE("jobs of one priority come to hold equally many cards") {
  Lab lab;
  lab.scheduler.Connect("a", Cards(6), {}, lab.now);
  for (const JobId job : {1, 2, 3}) {
    AddLongJob(lab, job, 0);
    lab.Dispatch();
    PassAMinute(lab);
    for (JobId each = 1; each <= job; ++each) CHECK(CardsOf(lab, each) == 6 / job);
  }
}

TEST_CASE("one card is shared by time, not by tasks") {
  Lab lab;
  lab.scheduler.Connect("a", Cards(1), {}, lab.now);
  lab.scheduler.AddStage({.id = 1, .job = 1}, Lasting(10, {3, 3}));
  lab.scheduler.AddStage({.id = 2, .job = 2}, Lasting(20, {1, 1, 1, 1}));
  Names order = lab.Dispatch();
  while (order.size() < 6) {
    lab.now += lab.running.at("a/0").expected;
    order.push_back(lab.Finish("a/0").at(0));
  }
  CHECK(order == Names{"a/0:10", "a/0:20", "a/0:21", "a/0:11", "a/0:22", "a/0:23"});
}

TEST_CASE("cards of another architecture do not count against a job's share") {
  Lab lab;
  lab.scheduler.Connect("a", {Card("0", "intel", "pvc"), Card("1")}, {}, lab.now);
  lab.Add({.id = 1, .job = 1, .arch = "pvc", .runner = PinnedTo("pvc", {})}, {10});
  lab.Add({.id = 2, .job = 1, .arch = "gfx942", .runner = PinnedTo("gfx942", {})}, {20});
  lab.Add({.id = 3, .job = 2, .arch = "gfx942", .runner = PinnedTo("gfx942", {})}, {30});
  CHECK(lab.Dispatch() == Names{"a/0:10", "a/1:20"});
}

TEST_CASE("a job that is kept back ages into a fair share, never more, and drops back after a lull") {
  Lab lab;
  lab.scheduler.Connect("a", Cards(4), {}, lab.now);
  AddLongJob(lab, 1, 0);
  lab.Dispatch();
  // Time in which nothing overtook it counts for nothing.
  lab.now += absl::Hours(5);
  AddLongJob(lab, 2, 2);
  for (int minute = 0; minute < 60; ++minute) {
    PassAMinute(lab);
    CHECK(CardsOf(lab, 1) == (absl::Minutes(minute) < 2 * kAgeing ? 0 : 2));
  }

  lab.scheduler.RemoveStage(2);
  PassAMinute(lab);
  AddLongJob(lab, 3, 2);
  PassAMinute(lab);
  CHECK(CardsOf(lab, 3) == 4);
}

TEST_CASE("an endless stream of short jobs does not starve one that has run for hours") {
  const int priority = GENERATE(0, 2);
  Lab lab;
  lab.scheduler.Connect("a", Cards(1), {}, lab.now);
  AddLongJob(lab, 1, 0);
  lab.Dispatch();
  for (int minute = 0; minute < 300; ++minute) PassAMinute(lab);
  int64_t turns = 0;
  for (JobId job = 2; job < 32; ++job) {
    lab.Add({.id = job, .job = job, .priority = priority}, {job});
    PassAMinute(lab);
    turns += CardsOf(lab, 1);
  }
  CHECK(turns >= 3);
}

TEST_CASE("a second opinion that a card waits for goes ahead of its job's equals") {
  Lab lab;
  lab.scheduler.Connect("a", Cards(2), {}, lab.now);
  AddLongJob(lab, 1, 0);
  lab.Dispatch();
  lab.now += absl::Hours(3);
  AddLongJob(lab, 2, 0);
  lab.scheduler.SetStanding({"a", "0"}, Standing::kAwaitingOpinion);
  lab.scheduler.EnqueueRerun(1, {.task = 1000, .last = {"a", "0"}});
  CHECK(lab.Finish("a/0").empty());
  CHECK(lab.Finish("a/1") == Names{"a/1:1000"});
}

TEST_CASE("a long prepare starts ahead of tasks that are longer than those behind it") {
  Lab lab;
  lab.scheduler.Connect("cold", Cards(2), {}, lab.now);
  lab.scheduler.AddStage({.id = 2, .job = 1}, Lasting(20, {20, 20, 20}));
  lab.scheduler.AddStage(WithEnvironment(absl::Hours(1)), Lasting(10, {5}));
  CHECK(lab.Dispatch() == Names{"cold/0:prepare", "cold/1:20"});
}

TEST_CASE("a host that kept the environment is asked first") {
  Lab lab;
  ConnectColdAndWarm(lab).Add(WithEnvironment(kUnknownTime), {10});
  CHECK(lab.Dispatch() == Names{"warm/0:prepare"});
}

TEST_CASE("another host prepares only if work would still wait by then") {
  const int prepare_minutes = GENERATE(15, 25);
  Lab lab;
  ConnectColdAndWarm(lab).scheduler.AddStage(WithEnvironment(absl::Minutes(prepare_minutes)),
                                             Lasting(10, {10, 10, 10}));
  CHECK(lab.Dispatch() == (prepare_minutes < 20 ? Names{"warm/0:prepare", "cold/0:prepare"} : Names{"warm/0:prepare"}));
}

TEST_CASE("a host that was spared a prepare does other work, or prepares after all when a task is late") {
  Lab lab;
  ConnectColdAndWarm(lab).scheduler.AddStage(WithEnvironment(absl::Minutes(30)), Lasting(10, {10, 10}));
  lab.Dispatch();
  CHECK(lab.Finish("warm/0") == Names{"warm/0:10"});
  lab.Add({.id = 2, .job = 2, .priority = -1}, {20});
  CHECK(lab.Dispatch() == Names{"cold/0:20"});
  CHECK(lab.Finish("cold/0").empty());

  lab.now += absl::Minutes(39);
  CHECK(lab.Dispatch().empty());
  lab.now += absl::Minutes(1);
  CHECK(lab.Dispatch() == Names{"cold/0:prepare"});
}

TEST_CASE("a rehearsal follows needs and prepares, and gives no end to what nothing fits") {
  std::vector<Rehearsal::Part> parts(4);
  parts[0] = {.spec = {.id = 1, .job = 1}, .tasks = Lasting(10, {10, 10, 10})};
  parts[1] = {.spec = {.id = 2, .job = 1}, .tasks = Lasting(20, {1, 2}), .after = {1}};
  parts[1].spec.environment = "e";
  parts[1].spec.prepare_time = absl::Minutes(30);
  parts[2] = {.spec = {.id = 3, .job = 2}, .tasks = Lasting(30, {1})};
  parts[2].spec.runner = PinnedTo("pvc", {});
  parts[3] = {.spec = {.id = 4, .job = 2}, .tasks = Lasting(40, {1}), .after = {3}};
  CHECK(Play(OnCards(2, parts)).ends ==
        std::map<StageId, absl::Duration>{{1, absl::Minutes(20)}, {2, absl::Minutes(52)}});
}

TEST_CASE("a job that times out in a rehearsal frees its devices, and what waits for it") {
  std::vector<Rehearsal::Part> parts(4);
  parts[0] = {.spec = {.id = 1, .job = 1, .priority = 1}, .tasks = Lasting(10, {90, 90})};
  parts[1] = {.spec = {.id = 2, .job = 1, .priority = 1}, .tasks = Lasting(20, {1}), .after = {1}};
  parts[2] = {.spec = {.id = 3, .job = 2}, .tasks = Lasting(30, {90}), .after = {1, 2}};
  parts[3] = {.spec = {.id = 4, .job = 3, .priority = -1}, .tasks = Lasting(40, {5})};
  Rehearsal rehearsal = OnCards(1, parts);
  rehearsal.deadlines = {{absl::Minutes(20), 1}};
  rehearsal.timeouts = {{2, absl::Minutes(30)}, {3, absl::Minutes(30)}};
  CHECK(Play(rehearsal).ends ==
        std::map<StageId, absl::Duration>{
            {1, absl::Minutes(20)}, {2, absl::Minutes(20)}, {3, absl::Minutes(50)}, {4, absl::Minutes(55)}});
}

TEST_CASE("a rehearsal that is cut short spreads the rest evenly") {
  std::vector<Rehearsal::Part> parts(2);
  parts[0] = {.spec = {.id = 1, .job = 1}, .tasks = Lasting(1000, std::vector(400, 2))};
  parts[1] = {.spec = {.id = 2, .job = 2, .priority = 1}, .tasks = Lasting(20, {1, 1, 1, 1})};
  Rehearsal rehearsal = OnCards(4, parts);
  rehearsal.max_leases = 20;
  CHECK(Play(rehearsal).ends == std::map<StageId, absl::Duration>{{1, absl::Minutes(201)}, {2, absl::Minutes(1)}});
}

}  // namespace harrow::scheduler
