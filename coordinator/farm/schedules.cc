#include "coordinator/farm/schedules.h"

#include "common/base/log.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "coordinator/farm/job_request.h"
#include "coordinator/farm/jobs.h"
#include "coordinator/scheduler/cron.h"
#include "coordinator/store/reserve.h"
#include "coordinator/store/schedules.h"

namespace harrow::farm {
namespace {

constexpr absl::Duration kDefaultCatchUp = absl::Hours(6);
// A time that is due is always noticed a moment late.
constexpr absl::Duration kMinCatchUp = absl::Minutes(1);

absl::Time NextTime(const v1::SetScheduleRequest& request, absl::Time after) {
  absl::TimeZone zone;
  const std::string& name = request.time_zone();
  // The library would also take a path, or the zone of whichever host this is.
  if (!IsContainedPath(name) || name.find(':') != std::string::npos || name == "localtime" ||
      !absl::LoadTimeZone(name, &zone)) {
    throw InvalidInput("{} is not a time zone that the coordinator knows; use a name such as America/Los_Angeles",
                       Quoted(name));
  }
  return scheduler::Cron(request.cron()).Next(after, zone);
}

v1::Schedule DescribeSchedule(const store::ScheduleRecord& record) {
  v1::Schedule schedule;
  schedule.set_name(record.request.name());
  schedule.set_cron(record.request.cron());
  schedule.set_time_zone(record.request.time_zone());
  *schedule.mutable_catch_up() = record.request.catch_up();
  schedule.set_file_name(record.request.job().file_name());
  *schedule.mutable_params() = record.request.job().params();
  *schedule.mutable_next_at() = ToProto(record.next_at);
  if (record.last_at) *schedule.mutable_last_at() = ToProto(*record.last_at);
  schedule.set_last_job_id(record.last_job.value_or(0));
  schedule.set_last_problem(record.last_problem);
  return schedule;
}

// Moves the schedule on, and returns its job or throws why there is none.
NewJob TakeTurn(Live& live, store::ScheduleRecord& schedule) {
  const v1::SetScheduleRequest& request = schedule.request;
  // In case the next line throws, as when the host has lost the time zone.
  schedule.next_at = live.now + absl::Hours(1);
  schedule.next_at = NextTime(request, live.now);
  const absl::Time too_late = live.now - FromProto(request.catch_up());
  if (schedule.last_at < too_late && NextTime(request, too_late) > live.now) {
    throw FailedPrecondition("missed by more than {}, so it was skipped", HumanDuration(FromProto(request.catch_up())));
  }
  NewJob job = JobRequest(request.job(), schedule.suites).Plan(live.db);
  job.record.submitted_by = "schedule " + request.name();
  job.record.submitter_role = v1::ROLE_ADMIN;
  return job;
}

}  // namespace

v1::SetScheduleResponse SetSchedule(const Call& call, const v1::SetScheduleRequest& request) {
  CheckName("a schedule", request.name());
  store::ScheduleRecord schedule = {.request = request};
  v1::SetScheduleRequest& stored = schedule.request;
  if (stored.time_zone().empty()) stored.set_time_zone("UTC");
  *stored.mutable_catch_up() =
      ToProto(std::max(kMinCatchUp, request.has_catch_up() ? FromProto(request.catch_up()) : kDefaultCatchUp));

  // As a dry run, since an agent that fits may join before it is due.
  stored.mutable_job()->set_dry_run(true);
  const JobRequest job(stored.job(), call.caller.role);
  const Names warnings = call.farm.Read([&](store::Database& db) { return job.Plan(db).warnings; });
  stored.mutable_job()->clear_dry_run();
  stored.mutable_job()->clear_folders();
  schedule.suites = job.pushed_as();
  NextTime(stored, absl::Now());

  call.farm.reserve().CheckRoomFor(request.ByteSizeLong());
  job.StoreFiles(call.farm);
  call.farm.Write([&](Live& live) {
    schedule.next_at = NextTime(stored, live.now);
    job.PushSuites(live);
    store::PutSchedule(live.db, schedule);
  });
  v1::SetScheduleResponse response;
  *response.mutable_schedule() = DescribeSchedule(schedule);
  response.mutable_warnings()->Add(warnings.begin(), warnings.end());
  return response;
}

v1::ListSchedulesResponse ListSchedules(const Call& call, const v1::ListSchedulesRequest& /*request*/) {
  v1::ListSchedulesResponse response;
  for (const store::ScheduleRecord& record : call.farm.Read(store::Schedules)) {
    *response.add_schedules() = DescribeSchedule(record);
  }
  return response;
}

v1::DeleteScheduleResponse DeleteSchedule(const Call& call, const v1::DeleteScheduleRequest& request) {
  call.farm.Write([&](Live& live) {
    if (store::DeleteSchedule(live.db, request.name())) return;
    Names names;
    for (const store::ScheduleRecord& record : store::Schedules(live.db)) names.push_back(record.request.name());
    throw NotFound("{}", UnknownName("schedule", request.name(), names));
  });
  return {};
}

void FireSchedules(Live& live) {
  for (store::ScheduleRecord& schedule : store::SchedulesDue(live.db, live.now)) {
    schedule.last_at = schedule.next_at;
    schedule.last_job.reset();
    schedule.last_problem.clear();
    std::optional<NewJob> job;
    try {
      job = TakeTurn(live, schedule);
    } catch (const store::DatabaseError&) {
      throw;
    } catch (const std::exception& error) {
      schedule.last_problem = error.what();
      log::Warning("schedule {} made no job: {}", schedule.request.name(), error.what());
    }
    if (job) schedule.last_job = AdmitJob(live, std::move(*job));
    store::PutSchedule(live.db, schedule);
  }
}

}  // namespace harrow::farm
