#pragma once

#include <optional>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "coordinator/store/sql/database.h"
#include "harrow/v1/admin.pb.h"

namespace harrow::store {

struct ScheduleRecord {
  // Without its folders.
  v1::SetScheduleRequest request;
  // For each folder that the job file names, the suite that it was pushed as.
  Values suites;
  absl::Time next_at;
  std::optional<absl::Time> last_at;
  std::optional<JobId> last_job;
  std::string last_problem;
};

void PutSchedule(Database& db, const ScheduleRecord& schedule);

// By name.
std::vector<ScheduleRecord> Schedules(Database& db);
std::vector<ScheduleRecord> SchedulesDue(Database& db, absl::Time now);

// Returns whether there was one.
bool DeleteSchedule(Database& db, const std::string& name);

}  // namespace harrow::store
