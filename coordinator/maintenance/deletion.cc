#include "coordinator/maintenance/deletion.h"

#include <absl/time/clock.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>
#include <vector>

#include "common/base/text.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/maintenance/backup_folder.h"
#include "coordinator/store/jobs.h"
#include "coordinator/store/retention.h"
#include "coordinator/store/triggers/bisections.h"

namespace harrow::maintenance {
namespace {

// With the trials of its bisection, which come first.
std::vector<JobId> JobsToDelete(store::Database& db, JobId job) {
  std::vector<JobId> jobs = store::TrialsOfBisection(db, job);
  jobs.push_back(job);
  return jobs;
}

void CheckDeletable(store::Database& db, JobId job) {
  if (const v1::State state = store::LoadJob(db, job).state; !IsFinal(state)) {
    throw FailedPrecondition("job {0} is still {1}; run `harrow cancel {0}` first", job, Word(state));
  }
  if (std::ranges::count(store::JobsBeingBisected(db), job) > 0) {
    throw FailedPrecondition("job {0} is being bisected; run `harrow cancel {0}` first", job);
  }
  std::vector<JobId> reruns = store::RerunsOfJob(db, job);
  for (const JobId trial : store::TrialsOfBisection(db, job)) std::erase(reruns, trial);
  if (!reruns.empty()) {
    throw FailedPrecondition("job {} has reruns, which hold its params too; first delete job {}", job,
                             fmt::join(reruns, ", job "));
  }
  for (const JobId other : store::UnfinishedJobs(db)) {
    const store::JobRecord record = store::LoadJob(db, other);
    if (std::ranges::count(record.plan.runs(), job, &plan::RunPlan::baseline) > 0) {
      throw FailedPrecondition("job {0} is the baseline of job {1}; run `harrow wait {1}` first", job, other);
    }
  }
}

void RemoveFilesOf(const store::DataDirectory& data, const std::vector<AttemptId>& attempts) {
  for (const AttemptId& attempt : attempts) fs::remove(data.logs().PathOf(attempt));
  for (const store::Blobs::PartialUpload& upload : data.blobs().PartialUploads()) {
    if (std::ranges::count(attempts, upload.attempt) > 0) fs::remove(upload.file);
  }
}

bool MayHoldJob(const fs::path& backup, JobId job) try {
  store::Database db(backup / store::kDatabaseFile, store::Database::Access::kRead);
  return store::HasJob(db, job);
} catch (const std::runtime_error&) {
  return true;
}

}  // namespace

Names DeleteJob(Chores& chores, JobId job, const store::AuditRecord& audit) {
  const auto turn = chores.TakeTurn();
  store::DataDirectory& data = chores.data;
  const absl::Time start = absl::Now();
  std::set<std::string> blobs;
  std::vector<AttemptId> attempts;
  data.Read([&](store::Database& db) {
    CheckDeletable(db, job);
    for (const JobId one : JobsToDelete(db, job)) {
      CheckDeletable(db, one);
      blobs.merge(store::BlobsOf(db, one));
      std::ranges::move(store::EndedAttemptsOf(db, one), std::back_inserter(attempts));
    }
  });
  // The new database passes through the old one's log.
  data.reserve().CheckRoomForLog(fs::file_size(data.path() / store::kDatabaseFile));
  // Before their records, without which a crash would leave them for ever.
  RemoveFilesOf(data, attempts);
  chores.engine.Write(
      [&](engine::Transaction& tx) {
        CheckDeletable(tx.db, job);
        for (const JobId one : JobsToDelete(tx.db, job)) {
          CheckDeletable(tx.db, one);
          while (!store::DeleteJob(tx.db, one, -1)) {
          }
        }
      },
      &audit);
  // A cancelled attempt may have had last words meanwhile.
  RemoveFilesOf(data, attempts);
  const std::set<std::string> needed = data.Read(store::NeededBlobs);
  for (const std::string& digest : blobs) {
    if (!needed.contains(digest)) data.blobs().RemoveUnlessUsedSince(data.blobs().PathOf(digest), start);
  }
  try {
    chores.engine.Compact();
  } catch (const std::runtime_error& failure) {
    throw DataLoss("job {} is deleted, but traces of it stay in the database until another is: {}", job,
                   failure.what());
  }

  Names holders;
  for (const fs::path& backup : KnownBackups(chores)) {
    if (MayHoldJob(backup, job)) holders.push_back(ValidUtf8(backup.string()));
  }
  return holders;
}

}  // namespace harrow::maintenance
