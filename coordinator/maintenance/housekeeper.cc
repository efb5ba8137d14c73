#include "coordinator/maintenance/housekeeper.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <condition_variable>
#include <mutex>

#include "common/base/log.h"
#include "common/base/times.h"
#include "coordinator/maintenance/backup.h"
#include "coordinator/maintenance/backup_folder.h"
#include "coordinator/maintenance/search_index.h"

namespace harrow::maintenance {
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

void DoIfDue(Chore& chore, const Chores& chores) {
  if (SteadyNow() < chore.due || chores.is_stopping()) return;
  absl::Duration pause = chore.retry;
  try {
    pause = chore.run();
  } catch (const std::exception& failure) {
    if (chores.is_stopping()) return;
    log::Error("{} failed, and is tried again in {}: {}", chore.name, HumanDuration(pause), failure.what());
  }
  chore.due = SteadyNow() + pause;
}

absl::Duration WatchDisk(const Chores& chores, bool& was_short) {
  const store::Reserve& reserve = chores.data.reserve();
  while (reserve.Shortage() && chores.settings.is_backup_dir_default &&
         RemoveOldestBackup(chores.settings.backup_dir, 0)) {
  }
  const std::optional<std::string> shortage = reserve.Shortage();
  if (!shortage) reserve.LayBallast();
  if (shortage && !was_short) log::Warning("{}; jobs, logs and artifacts are refused until there is room", *shortage);
  if (!shortage && was_short) log::Info("the disk has room again");
  was_short = shortage.has_value();
  return kDiskWatchInterval;
}

}  // namespace

Housekeeper::Housekeeper(Chores& chores)
    : chores_(chores), sweeper_(chores), thread_([this](const std::stop_token& stop) { Run(stop); }) {}

Housekeeper::~Housekeeper() { chores_.Stop(); }

void Housekeeper::Run(const std::stop_token& stop) {
  const Settings& settings = chores_.settings;
  const auto until_backup = [&] { return NextScheduledBackup(settings) - absl::Now(); };
  const auto back_up = [&] {
    MakeScheduledBackup(chores_);
    // A backup that outlasts the interval still leaves others a turn.
    return std::max(until_backup(), settings.backup_every / 10);
  };
  bool was_short = false;
  std::vector<Chore> timed;
  timed.push_back({.name = "measuring the disk", .run = [&] { return WatchDisk(chores_, was_short); }});
  timed.push_back({.name = "removing old files", .run = [&] { return sweeper_.Sweep(); }});
  timed.push_back({.name = "indexing a job for the search", .run = [&] { return IndexNextJob(chores_); }});
  timed.push_back({.name = "the scheduled backup",
                   .run = back_up,
                   .retry = std::min(settings.backup_every, absl::Hours(1)),
                   .due = SteadyNow() + until_backup()});

  std::mutex mutex;
  std::condition_variable_any stopped;
  while (!stop.stop_requested()) {
    for (Chore& chore : timed) DoIfDue(chore, chores_);
    const absl::Duration pause = std::ranges::min_element(timed, {}, &Chore::due)->due - SteadyNow();
    std::unique_lock lock(mutex);
    stopped.wait_for(lock, stop, absl::ToChronoMicroseconds(std::max(pause, absl::Milliseconds(1))),
                     [] { return false; });
  }
}

}  // namespace harrow::maintenance
