#include "tests/unit/catch.h"
#include "tests/unit/lab.h"

namespace harrow::scheduler {
namespace {

std::vector<DeviceFacts> ModernCards(int count) {
  std::vector<DeviceFacts> cards = Cards(count);
  for (DeviceFacts& card : cards) {
    card.is_combinable = true;
    card.capacity = Share{.card_mib = 80, .host_mib = 100, .millicores = 4000};
  }
  return cards;
}

Waiting Wide(TaskId task, int minutes, uint32_t devices) {
  return {task, absl::Minutes(minutes), {.devices = devices}};
}

Waiting Part(TaskId task, int minutes, uint32_t mib) {
  return {task, absl::Minutes(minutes), {.share = Share{.card_mib = mib, .millicores = 1000}}};
}

// Two cards, of which the first runs task 1 for an hour, and both are reserved for task 20 of job 2.
Lab& ReserveBoth(Lab& lab) {
  lab.scheduler.Connect("a", ModernCards(2), {}, lab.now);
  lab.scheduler.AddStage({.id = 1, .job = 1}, Lasting(1, {60}));
  REQUIRE(lab.Dispatch() == Names{"a/0:1"});
  lab.scheduler.AddStage({.id = 2, .job = 2}, {Wide(20, 10, 2)});
  REQUIRE(lab.Dispatch().empty());
  return lab;
}

TEST_CASE("the gap before a wide task is filled only with what will end in time") {
  Lab lab;
  ReserveBoth(lab).scheduler.AddStage({.id = 3, .job = 3},
                                      {Wide(30, 61, 1), Wide(31, 50, 1), Wide(32, 20, 1), {.task = 33}});

  CHECK(lab.Dispatch() == Names{"a/1:31"});
  lab.now += absl::Minutes(50);
  CHECK(lab.Finish("a/1").empty());
  lab.now += absl::Minutes(10);
  CHECK(lab.Finish("a/0") == Names{"a/0:20"});
}

TEST_CASE("a task that is late opens another gap, but one that filled a gap does not") {
  Lab lab;
  ReserveBoth(lab).scheduler.AddStage({.id = 3, .job = 3}, Lasting(30, {70, 70}));
  lab.now += absl::Minutes(140);

  CHECK(lab.Dispatch() == Names{"a/1:30"});
  lab.now += absl::Minutes(200);
  CHECK(lab.Finish("a/0").empty());
}

TEST_CASE("a wide task takes whichever host has room first") {
  Lab lab;
  ReserveBoth(lab).scheduler.Connect("b", ModernCards(2), {}, lab.now);

  CHECK(lab.Dispatch() == Names{"b/0:20"});
  lab.scheduler.AddStage({.id = 3, .job = 3}, Lasting(30, {90}));
  CHECK(lab.Dispatch() == Names{"a/1:30"});
}

TEST_CASE("a higher priority takes reserved devices, until the wide task has aged") {
  Lab lab;
  ReserveBoth(lab).scheduler.AddStage({.id = 3, .job = 3, .priority = 1}, Lasting(30, {90, 90, 90}));

  CHECK(lab.Dispatch() == Names{"a/1:30"});
  lab.now += absl::Minutes(60);
  CHECK(lab.Finish("a/0").empty());
  lab.now += absl::Minutes(30);
  CHECK(lab.Finish("a/1") == Names{"a/0:20"});
}

TEST_CASE("a task's devices are of one model, and near each other if they can be") {
  std::vector<DeviceFacts> cards = ModernCards(4);
  for (DeviceFacts& card : cards) card.facts["name"] = card.id == "0" ? "MI250" : "MI300X";
  cards[0].first_cpu = cards[2].first_cpu = 0;
  cards[1].first_cpu = cards[3].first_cpu = 48;
  Lab lab;
  lab.scheduler.Connect("a", cards, {}, lab.now);
  lab.scheduler.AddStage({.id = 1}, {Wide(1, 10, 2), Wide(2, 5, 2)});

  CHECK(lab.Dispatch() == Names{"a/1:1"});
  CHECK(lab.running.at("a/1").peers == Names{"3"});
}

TEST_CASE("a wide rerun does not wait for a better device that has no peers") {
  std::vector<DeviceFacts> cards = ModernCards(3);
  for (DeviceFacts& card : cards) card.facts["name"] = card.id == "2" ? "H200" : "H100";
  Lab lab;
  lab.scheduler.Connect("a", cards, {}, lab.now);
  lab.scheduler.AddStage({.id = 1}, {});
  lab.scheduler.EnqueueRerun(1, {.task = 1, .last = {"a", "0"}, .last_peers = {"1"}, .size = {.devices = 2}});

  CHECK(lab.Dispatch() == Names{"a/0:1"});
}

TEST_CASE("every card gets a task before any gets a second, and none more than it has memory or cores for") {
  Lab lab;
  lab.scheduler.Connect("a", ModernCards(2), {}, lab.now);
  std::vector<Waiting> tasks = {Part(1, 9, 70)};
  for (TaskId task = 2; task < 9; ++task) tasks.push_back(Part(task, 5, 10));
  lab.scheduler.AddStage({.id = 1}, tasks);

  CHECK(lab.Dispatch() == Names{"a/0:1", "a/1:2", "a/0:3", "a/1:4", "a/1:5", "a/1:6"});
}

TEST_CASE("small shares do not starve another job's prepare, or its whole card") {
  Lab lab;
  lab.scheduler.Connect("a", ModernCards(1), {}, lab.now);
  lab.scheduler.AddStage({.id = 1, .job = 1}, {Part(1, 10, 40), Part(2, 10, 40), Part(3, 10, 40), Part(4, 10, 40)});
  REQUIRE(lab.Dispatch() == Names{"a/0:1", "a/0:2"});
  const bool has_prepare = GENERATE(false, true);
  lab.scheduler.AddStage({.id = 2, .job = 2, .environment = has_prepare ? "e" : ""}, Lasting(20, {5}));
  lab.now += absl::Minutes(9);
  // Room had been reserved for this one before the other job came.
  lab.scheduler.Release("a", "1", lab.now);
  REQUIRE(lab.Dispatch() == Names{"a/0:3"});
  lab.now += absl::Minutes(1);

  lab.scheduler.Release("a", "2", lab.now);
  CHECK(lab.Dispatch().empty());
  CHECK(lab.Finish("a/0") == Names{has_prepare ? "a/0:prepare" : "a/0:20"});
}

TEST_CASE("what a card's tenants hold beyond their shares is not given to another") {
  Lab lab;
  lab.scheduler.Connect("a", ModernCards(1), {}, lab.now);
  lab.scheduler.AddStage({.id = 1}, {Part(1, 10, 40), Part(2, 9, 40), Part(3, 8, 40), Part(4, 1, 20)});
  REQUIRE(lab.Dispatch() == Names{"a/0:1", "a/0:2"});

  lab.scheduler.Release("a", "2", lab.now, 15);

  CHECK(lab.Dispatch() == Names{"a/0:4"});
}

TEST_CASE("a stage is stranded when what is left of it needs a quarantined card") {
  Lab lab;
  lab.scheduler.Connect("a", ModernCards(2), {}, lab.now);
  lab.scheduler.SetStanding({"a", "1"}, Standing::kQuarantined);
  lab.scheduler.AddStage({.id = 1}, {Wide(1, 10, 2), Wide(2, 5, 1)});

  CHECK(lab.Dispatch() == Names{"a/0:2"});
  CHECK_FALSE(lab.scheduler.IsStranded(1));
  CHECK(lab.Finish("a/0").empty());
  CHECK(lab.scheduler.IsStranded(1));
}

}  // namespace
}  // namespace harrow::scheduler
