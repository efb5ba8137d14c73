#include "tests/simulation/simulation.h"

#include <algorithm>
#include <deque>

#include "coordinator/store/agents.h"
#include "tests/simulation/agent.h"
#include "tests/simulation/coordinator.h"

namespace harrow::simulation {
namespace {

// Several times what the slowest scenario needs.
constexpr absl::Duration kLongestCalm = absl::Minutes(30);
constexpr size_t kFillersAtOnce = 3;

// The farm of one seed.
class Lab {
 public:
  Lab(World& world, store::Database& db)
      : world_(world),
        scenario_(DrawScenario(world)),
        referee_(world, scenario_, db),
        coordinator_(world, scenario_.weather, db, referee_) {
    for (const HostPlan& host : scenario_.hosts) {
      store::AddAgent(db, host.name, world.now());
      agents_.emplace_back(world, host, referee_, std::bind_front(&Coordinator::Accept, &coordinator_));
    }
  }

  void Run() {
    coordinator_.Start();
    for (Agent& agent : agents_) world_.After(world_.UpTo(absl::Seconds(3)), [&agent] { agent.Start(); });
    for (const JobPlan& job : scenario_.jobs) world_.After(job.submit_after, [&] { coordinator_.Submit(job); });
    KeepStriking();
    KeepFilling();
    world_.After(scenario_.weather.length, [this] {
      world_.Trace("weather", "the storm is over");
      world_.Calm();
    });

    const absl::Time deadline = world_.now() + scenario_.weather.length + kLongestCalm;
    while (!IsAtRest()) {
      if (world_.now() > deadline) throw Violation("the work finishes in the calm: a job or a spool is stuck");
      world_.Step();
    }
    referee_.CheckEnding();
  }

 private:
  bool IsAtRest() const {
    return referee_.IsAllSettled(scenario_.jobs.size() + fillers_) && std::ranges::all_of(agents_, &Agent::IsIdle);
  }

  // A task that these could starve would keep them coming for ever.
  void KeepFilling() {
    const auto has_ended = [&](const JobPlan& job) { return referee_.EndedJobs(&job) > 0; };
    if (!scenario_.filler || std::ranges::all_of(scenario_.jobs, has_ended)) return;
    for (; fillers_ < referee_.EndedJobs(&*scenario_.filler) + kFillersAtOnce; ++fillers_) {
      coordinator_.Submit(*scenario_.filler);
    }
    world_.Note("user", "small tasks keep coming");
    world_.After(absl::Seconds(1), [this] { KeepFilling(); });
  }

  void KeepStriking() {
    world_.After(world_.UpTo(scenario_.weather.longest_lull), [this] {
      const std::vector<Blow>& blows = scenario_.weather.blows;
      if (!world_.is_stormy() || blows.empty()) return;
      Agent& victim = agents_[world_.IndexIn(agents_)];
      victim.Suffer(blows[world_.IndexIn(blows)]);
      KeepStriking();
    });
  }

  World& world_;
  Scenario scenario_;
  Referee referee_;
  Coordinator coordinator_;
  std::deque<Agent> agents_;
  size_t fillers_ = 0;
};

// Much quicker than a new database for each seed, whose statements would all have to be prepared again.
void Empty(store::Database& db) {
  if (db.InTransaction()) db.Execute("ROLLBACK");
  db.RunScript("BEGIN; PRAGMA defer_foreign_keys = ON");
  for (const std::string& table : db.Column<std::string>("SELECT name FROM sqlite_schema WHERE type = 'table'")) {
    db.Execute("DELETE FROM " + table);
  }
  db.Execute("COMMIT");
}

}  // namespace

Simulation::Simulation(Sabotage sabotage) : sabotage_(sabotage), db_(":memory:", store::Database::Access::kWrite) {
  db_.RunScript("PRAGMA foreign_keys = ON; PRAGMA temp_store = MEMORY");
  for (const char* migration : {
#include "migrations.inc"
       }) {
    db_.RunScript(migration);
  }
}

std::optional<std::string> Simulation::Play(uint64_t seed, std::ostream* trace) {
  std::optional<std::string> failure;
  try {
    World world(seed, sabotage_, census_, trace);
    Lab(world, db_).Run();
  } catch (const Violation& violation) {
    failure = violation.what();
  } catch (const std::exception& surprise) {
    failure = fmt::format("nothing throws: {}", surprise.what());
  }
  Empty(db_);
  return failure;
}

}  // namespace harrow::simulation
