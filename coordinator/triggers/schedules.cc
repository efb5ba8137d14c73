#include "coordinator/triggers/schedules.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <utility>

#include "common/base/log.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/planning/built_in_suites.h"
#include "coordinator/planning/job_request.h"
#include "coordinator/planning/new_job.h"
#include "coordinator/store/triggers/schedules.h"
#include "coordinator/triggers/cron.h"

namespace harrow::triggers {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(200);

// Moves the schedule on, and returns its job or throws why there is none.
planning::NewJob TakeTurn(engine::Transaction& tx, const store::Blobs& blobs, store::ScheduleRecord& schedule) {
  const v1::SetScheduleRequest& request = schedule.request;
  // In case the next line throws, as when the host has lost the time zone.
  schedule.next_at = tx.now + absl::Hours(1);
  schedule.next_at = NextTime(request, tx.now);
  const absl::Time too_late = tx.now - FromProto(request.catch_up());
  if (schedule.last_at < too_late && NextTime(request, too_late) > tx.now) {
    throw FailedPrecondition("missed by more than {}, so it was skipped", HumanDuration(FromProto(request.catch_up())));
  }
  planning::NewJob job = planning::JobRequest(request.job(), schedule.suites).Plan(tx.db);
  job.record.submitted_by = store::SubmitterOfSchedule(request.name());
  job.record.submitter_role = v1::ROLE_ADMIN;
  planning::StoreBuiltInFiles(job.record.plan, blobs);
  return job;
}

void Fire(engine::Transaction& tx, const store::Blobs& blobs, const std::string& name) {
  std::vector<store::ScheduleRecord> due = store::SchedulesDue(tx.db, tx.now);
  const auto schedule = std::ranges::find(due, name, [](const auto& one) { return one.request.name(); });
  // An admin may have changed it since it was read.
  if (schedule == due.end()) return;
  schedule->last_at = schedule->next_at;
  schedule->last_job.reset();
  schedule->last_problem.clear();
  const std::optional<Error> problem =
      tx.db.Try([&] { schedule->last_job = tx.AdmitJob(TakeTurn(tx, blobs, *schedule)); });
  if (problem && tx.has_changed_memory()) throw Error(*problem);
  if (problem) {
    schedule->last_problem = problem->what();
    log::Warning("schedule {} made no job: {}", name, problem->what());
  }
  store::PutSchedule(tx.db, *schedule);
}

}  // namespace

absl::Time NextTime(const v1::SetScheduleRequest& request, absl::Time after) {
  absl::TimeZone zone;
  const std::string& name = request.time_zone();
  // The library would also take a path, or the zone of whichever host this is.
  if (!IsContainedPath(name) || name.find(':') != std::string::npos || name == "localtime" ||
      !absl::LoadTimeZone(name, &zone)) {
    throw InvalidInput("{} is not a time zone that the coordinator knows; use a name such as America/Los_Angeles",
                       Quoted(name));
  }
  return Cron(request.cron()).Next(after, zone);
}

ScheduleRunner::ScheduleRunner(store::DataDirectory& data, engine::Engine& engine)
    : data_(data), engine_(engine), thread_([this] { Run(); }) {}

void ScheduleRunner::Run() {
  const auto due = [](store::Database& db) { return store::SchedulesDue(db, absl::Now()); };
  std::string last_failure;
  while (!stop_.Await(kPollInterval)) {
    try {
      for (const store::ScheduleRecord& schedule : data_.Read(due)) {
        // A schedule that finds no room stays due, and catches up as it would after an outage.
        if (data_.reserve().Shortage()) break;
        engine_.Write([&](engine::Transaction& tx) { Fire(tx, data_.blobs(), schedule.request.name()); });
      }
      last_failure.clear();
    } catch (const std::exception& failure) {
      if (std::exchange(last_failure, failure.what()) != failure.what()) {
        log::Error("cannot submit scheduled jobs: {}", failure.what());
      }
    }
  }
}

}  // namespace harrow::triggers
