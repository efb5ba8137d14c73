#include "coordinator/api/schedules.h"

#include <absl/time/clock.h>

#include <algorithm>

#include "common/base/times.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/planning/job_request.h"
#include "coordinator/store/triggers/schedules.h"
#include "coordinator/triggers/schedules.h"

namespace harrow::api {
namespace {

constexpr absl::Duration kDefaultCatchUp = absl::Hours(6);

// A time that is due is always noticed a moment late.
constexpr absl::Duration kMinCatchUp = absl::Minutes(1);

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
  const planning::JobRequest job(stored.job(), call.caller.role);
  const Names warnings = call.data.Read([&](store::Database& db) { return job.Plan(db).warnings; });
  stored.mutable_job()->clear_dry_run();
  stored.mutable_job()->clear_folders();
  schedule.suites = job.pushed_as();
  triggers::NextTime(stored, absl::Now());

  call.data.reserve().CheckRoomFor(request.ByteSizeLong());
  job.StoreFiles(call.data.blobs());
  call.Write([&](engine::Transaction& tx) {
    schedule.next_at = triggers::NextTime(stored, tx.now);
    job.PushSuites(tx.db, tx.now);
    store::PutSchedule(tx.db, schedule);
  });
  v1::SetScheduleResponse response;
  *response.mutable_schedule() = DescribeSchedule(schedule);
  response.mutable_warnings()->Add(warnings.begin(), warnings.end());
  return response;
}

v1::ListSchedulesResponse ListSchedules(const Call& call, const v1::ListSchedulesRequest& /*request*/) {
  v1::ListSchedulesResponse response;
  for (const store::ScheduleRecord& record : call.data.Read(store::Schedules)) {
    *response.add_schedules() = DescribeSchedule(record);
  }
  return response;
}

v1::DeleteScheduleResponse DeleteSchedule(const Call& call, const v1::DeleteScheduleRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    if (store::DeleteSchedule(tx.db, request.name())) return;
    Names names;
    for (const store::ScheduleRecord& record : store::Schedules(tx.db)) names.push_back(record.request.name());
    throw NotFound("{}", UnknownName("schedule", request.name(), names));
  });
  return {};
}

}  // namespace harrow::api
