#include "coordinator/store/triggers/schedules.h"

namespace harrow::store {

void PutSchedule(Database& db, const ScheduleRecord& schedule) {
  db.Execute(
      "REPLACE INTO schedules (name, request, suites, next_at, last_at, last_job, last_problem) VALUES (?, ?, ?, ?, ?, "
      "?, ?)",
      schedule.request.name(), schedule.request, schedule.suites, schedule.next_at, schedule.last_at, schedule.last_job,
      schedule.last_problem);
}

std::vector<ScheduleRecord> Schedules(Database& db) { return SchedulesDue(db, absl::InfiniteFuture()); }

std::vector<ScheduleRecord> SchedulesDue(Database& db, absl::Time now) {
  std::vector<ScheduleRecord> schedules;
  Rows row = db.Query(
      "SELECT request, suites, next_at, last_at, last_job, last_problem FROM schedules WHERE next_at <= ? ORDER BY "
      "name",
      now);
  while (row.Next()) {
    ScheduleRecord& s = schedules.emplace_back();
    row.ReadInto(s.request, s.suites, s.next_at, s.last_at, s.last_job, s.last_problem);
  }
  return schedules;
}

bool DeleteSchedule(Database& db, const std::string& name) {
  return db.Execute("DELETE FROM schedules WHERE name = ?", name) > 0;
}

}  // namespace harrow::store
