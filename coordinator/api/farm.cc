#include "coordinator/api/farm.h"

#include <absl/time/clock.h>

#include "common/base/log.h"
#include "coordinator/bisection/bisector.h"
#include "coordinator/maintenance/revocations.h"
#include "coordinator/planning/built_in_suites.h"
#include "coordinator/store/suites.h"
#include "coordinator/triggers/hook_queue.h"

namespace harrow::api {
namespace {

// A coordinator whose disk is full must still start, so that an admin can make room.
void StoreBuiltInSuites(engine::Engine& engine) try {
  engine.Write([](engine::Transaction& tx) {
    for (const planning::PackedSuite& packed : planning::BuiltInSuites()) {
      store::PutBuiltInSuite(tx.db, packed.suite, tx.now);
    }
  });
} catch (const std::exception& error) {
  log::Error("the built-in suites are not stored until the next start: {}", error.what());
}

void OnJobEvent(engine::Transaction& tx, JobId job, engine::JobEvent event) {
  const bool has_ended = event == engine::JobEvent::kEnded;
  triggers::QueueHooks(tx, job, has_ended ? v1::HOOK_EVENT_ENDED : v1::HOOK_EVENT_QUEUED);
  if (has_ended) bisection::StartIfAskedFor(tx, job);
}

}  // namespace

Farm::Farm(const fs::path& directory, const Settings& settings)
    : data(directory, settings.reserve_bytes),
      engine(data, settings.timeouts, OnJobEvent, {data.path(), settings.chores.backup_dir}),
      chores(data, engine, settings.chores),
      forecaster(settings.timeouts.ageing) {
  maintenance::ApplyRevocations(chores);
  StoreBuiltInSuites(engine);
}

auth::Caller Farm::Authorize(const std::string& secret, v1::Role needed, auth::Via via) {
  auth::Caller caller = data.Read([&](store::Database& db) { return auth::Authorize(db, secret, needed, via); });
  if (auth::IsUserRole(caller.role) && token_uses.Note(caller.name, absl::Now())) {
    engine.WriteLater([name = caller.name](engine::Transaction& tx) { store::SetLastUse(tx.db, name, tx.now); });
  }
  return caller;
}

void Farm::Stop() {
  chores.Stop();
  engine.Stop();
}

}  // namespace harrow::api
