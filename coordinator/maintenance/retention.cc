#include "coordinator/maintenance/retention.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "common/base/log.h"
#include "common/base/text.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/store/attempts.h"
#include "coordinator/store/files/blobs.h"
#include "coordinator/store/retention.h"

namespace harrow::maintenance {
namespace {

constexpr absl::Duration kShortestSweepInterval = absl::Milliseconds(200);
constexpr absl::Duration kLongestSweepInterval = absl::Hours(1);
// Until the second look at blobs that seem unneeded.
constexpr absl::Duration kSecondLookInterval = absl::Minutes(5);
// After its last job. So long, the jobs that set its levels must be able to run again.
constexpr absl::Duration kNameInUseFor = absl::Hours(24 * 30);
// A file's time can lag behind the clock.
constexpr absl::Duration kFileTimeSlack = absl::Seconds(1);

}  // namespace

// A restored backup may be started without its farm's options, so their absence shortens nothing.
Sweeper::Sweeper(Chores& chores) : chores_(chores) {
  constexpr absl::Duration kUsualPeriod = absl::Hours(24 * 90);
  chores_.engine.Write([&](engine::Transaction& tx) {
    keep_logs_ = store::SettlePeriod(tx.db, "logs", chores_.settings.keep_logs, kUsualPeriod);
    keep_artifacts_ = store::SettlePeriod(tx.db, "artifacts", chores_.settings.keep_artifacts, kUsualPeriod);
  });
}

absl::Duration Sweeper::Sweep() {
  const auto turn = chores_.TakeTurn();
  // These two first, as they make room even on a disk that takes no commit.
  RemoveAbandonedUploads();
  RemoveOldLogs();
  chores_.engine.Write([](engine::Transaction& tx) { store::NoteEndedJobs(tx.db, tx.now); });
  ReleaseOldArtifacts();
  RemoveUnneededBlobs();
  return std::clamp(std::min(keep_logs_, keep_artifacts_) / 10, kShortestSweepInterval,
                    unneeded_.empty() ? kLongestSweepInterval : kSecondLookInterval);
}

void Sweeper::RemoveOldLogs() {
  const absl::Time before = absl::Now() - keep_logs_;
  const auto remove = [&](const std::vector<AttemptId>& attempts) {
    for (const AttemptId& attempt : attempts) {
      chores_.GiveWayToShutdown();
      fs::remove(chores_.data.logs().PathOf(attempt));
    }
  };
  remove(chores_.data.Read([&](store::Database& db) { return store::OldProbesWithoutJob(db, before); }));
  const std::vector<JobId> jobs =
      chores_.data.Read([&](store::Database& db) { return store::JobsWithOldLogs(db, before); });
  // Every file before the first commit, which may need the room.
  for (const JobId job : jobs) {
    remove(chores_.data.Read([&](store::Database& db) { return store::EndedAttemptsOf(db, job); }));
  }
  for (const JobId job : jobs) {
    chores_.engine.Write([&](engine::Transaction& tx) { store::MarkLogsRemoved(tx.db, job, tx.now); });
    log::Info("removed the logs of job {}", job);
  }
}

void Sweeper::ReleaseOldArtifacts() {
  const absl::Time before = absl::Now() - keep_artifacts_;
  const absl::Time active_since = std::min(before, absl::Now() - kNameInUseFor);
  for (const JobId job :
       chores_.data.Read([&](store::Database& db) { return store::JobsWithOldArtifacts(db, before, active_since); })) {
    chores_.GiveWayToShutdown();
    chores_.engine.Write([&](engine::Transaction& tx) { store::ReleaseArtifacts(tx.db, job, tx.now); });
  }
}

void Sweeper::RemoveAbandonedUploads() {
  for (const store::Blobs::PartialUpload& upload : chores_.data.blobs().PartialUploads()) {
    const auto attempt = chores_.data.Read([&](store::Database& db) { return store::FindAttempt(db, upload.attempt); });
    if (!attempt || !attempt->IsOpen()) fs::remove(upload.file);
  }
}

void Sweeper::RemoveUnneededBlobs() {
  const absl::Time now = absl::Now();
  // What a running attempt has uploaded is in no record until its report arrives.
  absl::Time in_use_since;
  const std::set<std::string> needed = chores_.data.Read([&](store::Database& db) {
    in_use_since = std::min(unneeded_since_, store::StartOfOldestOpenAttempt(db).value_or(now)) - kFileTimeSlack;
    return store::NeededBlobs(db);
  });
  std::set<fs::path> unneeded;
  size_t removed = 0;
  for (const fs::path& file : chores_.data.blobs().Files()) {
    chores_.GiveWayToShutdown();
    if (needed.contains(file.filename())) continue;
    if (unneeded_.contains(file) && chores_.data.blobs().RemoveUnlessUsedSince(file, in_use_since)) {
      ++removed;
    } else {
      unneeded.insert(file);
    }
  }
  unneeded_ = std::move(unneeded);
  unneeded_since_ = now;
  if (removed > 0) log::Info("removed {} that nothing needs any more", Count(removed, "blob"));
}

void CheckLogsAreKept(store::Database& db, JobId job) {
  if (const std::optional<absl::Time> removed_at = store::LogsRemovedAt(db, job)) {
    throw NotFound(
        "the logs of job {0} were removed on {1}, being older than the coordinator's --keep-logs; "
        "`harrow results {0}` still has its results",
        job, absl::FormatTime("%Y-%m-%d", *removed_at, absl::UTCTimeZone()));
  }
}

}  // namespace harrow::maintenance
