#include "coordinator/triggers/housekeeper.h"

#include <algorithm>
#include <condition_variable>

#include "common/base/log.h"
#include "common/base/times.h"
#include "coordinator/farm/backup.h"
#include "coordinator/farm/retention.h"
#include "coordinator/farm/upkeep.h"

namespace harrow::triggers {
namespace {

constexpr absl::Duration kDiskWatchInterval = absl::Seconds(1);

// Something that is done again and again. A failure is logged, and tried again after `retry`.
struct Chore {
  const char* name = "";
  // Returns how soon it is due again.
  std::function<absl::Duration()> run;
  absl::Duration retry = absl::Minutes(1);
  // By SteadyNow.
  absl::Time due = absl::InfinitePast();
};

void DoIfDue(Chore& chore, const farm::Upkeep& upkeep) {
  if (SteadyNow() < chore.due || upkeep.is_stopping()) return;
  absl::Duration pause = chore.retry;
  try {
    pause = chore.run();
  } catch (const std::exception& failure) {
    if (upkeep.is_stopping()) return;
    log::Error("{} failed, and is tried again in {}: {}", chore.name, HumanDuration(pause), failure.what());
  }
  chore.due = SteadyNow() + pause;
}

absl::Duration WatchDisk(const farm::Farm& farm, bool& was_short) {
  const std::optional<std::string> shortage = farm::DiskShortage(farm);
  if (shortage && !was_short) log::Warning("{}; jobs, logs and artifacts are refused until there is room", *shortage);
  if (!shortage && was_short) log::Info("the disk has room again");
  was_short = shortage.has_value();
  return kDiskWatchInterval;
}

}  // namespace

Housekeeper::Housekeeper(farm::Farm& farm) : farm_(farm), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

Housekeeper::~Housekeeper() { farm_.upkeep().Stop(); }

void Housekeeper::Run(const std::stop_token& stop) {
  const farm::UpkeepSettings& settings = farm_.upkeep().settings();
  const auto until_backup = [&] { return farm::NextScheduledBackup(settings) - absl::Now(); };
  const auto back_up = [&] {
    farm::MakeScheduledBackup(farm_);
    // A backup that outlasts the interval still leaves others a turn.
    return std::max(until_backup(), settings.backup_every / 10);
  };
  farm::Sweeper sweeper(farm_);
  bool was_short = false;
  std::vector<Chore> chores;
  chores.push_back({.name = "measuring the disk", .run = [&] { return WatchDisk(farm_, was_short); }});
  chores.push_back({.name = "removing old files", .run = [&] { return sweeper.Sweep(); }});
  chores.push_back({.name = "the scheduled backup",
                    .run = back_up,
                    .retry = std::min(settings.backup_every, absl::Hours(1)),
                    .due = SteadyNow() + until_backup()});

  std::mutex mutex;
  std::condition_variable_any stopped;
  while (!stop.stop_requested()) {
    for (Chore& chore : chores) DoIfDue(chore, farm_.upkeep());
    const absl::Duration pause = std::ranges::min_element(chores, {}, &Chore::due)->due - SteadyNow();
    std::unique_lock lock(mutex);
    stopped.wait_for(lock, stop, absl::ToChronoMicroseconds(std::max(pause, absl::Milliseconds(1))),
                     [] { return false; });
  }
}

}  // namespace harrow::triggers
