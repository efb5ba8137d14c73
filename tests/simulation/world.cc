#include "tests/simulation/world.h"

#include <algorithm>

#include "common/base/log.h"

namespace harrow::simulation {
namespace {

constexpr absl::Time kDawn = absl::FromUnixSeconds(1'800'000'000);

World* current_world = nullptr;

}  // namespace

World::World(uint64_t seed, Sabotage sabotage, Census& census, std::ostream* trace)
    : random_(seed), sabotage_(sabotage), census_(census), trace_(trace), now_(kDawn) {
  current_world = this;
}

World::~World() { current_world = nullptr; }

void World::At(absl::Time time, std::function<void()> action) {
  agenda_.emplace(std::max(time, now_), std::move(action));
}

void World::Step() {
  const auto next = agenda_.extract(agenda_.begin());
  now_ = next.key();
  next.mapped()();
}

// Not std::uniform_int_distribution, whose results differ between standard libraries.
int World::Between(int low, int high) { return low + static_cast<int>(random_() % (high - low + 1)); }

absl::Duration World::Between(absl::Duration low, absl::Duration high) {
  return low + absl::Milliseconds(Between(0, static_cast<int>(absl::ToInt64Milliseconds(high - low))));
}

std::string World::NewId() { return static_cast<char>(Between('a', 'z')) + std::to_string(++ids_); }

void World::Note(std::string_view who, std::string_view what) {
  const auto known = census_.find(what);
  ++(known == census_.end() ? census_[std::string(what)] : known->second);
  Trace(who, "{}", what);
}

void World::WriteTrace(std::string_view who, std::string_view what) {
  *trace_ << fmt::format("{:8.3f}  {:<12} {}\n", absl::ToDoubleSeconds(now_ - kDawn), who, what);
}

}  // namespace harrow::simulation

// The linker takes this in place of common/base/log.cc, which puts the coordinator's own log in the trace.
void harrow::log::Write(Level /*level*/, std::string_view message) {
  if (simulation::current_world != nullptr) simulation::current_world->Trace("coordinator", "logs: {}", message);
}
