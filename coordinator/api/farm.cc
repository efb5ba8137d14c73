#include "coordinator/api/farm.h"

#include "coordinator/triggers/hook_queue.h"

namespace harrow::api {

Farm::Farm(const fs::path& directory, const Settings& settings)
    : data(directory, settings.reserve_bytes),
      engine(data, settings.timeouts, triggers::QueueHooks),
      chores(data, engine, settings.chores),
      forecaster(settings.timeouts.ageing) {}

auth::Caller Farm::Authorize(const std::string& secret, v1::Role needed) {
  return data.Read([&](store::Database& db) { return auth::Authorize(db, secret, needed); });
}

void Farm::Stop() {
  chores.Stop();
  engine.Stop();
}

}  // namespace harrow::api
