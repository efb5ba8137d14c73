#include <fmt/core.h>

#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/commands/jobs/job_request.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/times.h"

namespace harrow::cli {
namespace {

ExitCode AddSchedule(const Arguments& arguments) {
  v1::SetScheduleRequest request;
  request.set_name(arguments.Text("NAME"));
  request.set_cron(arguments.Text("--cron"));
  request.set_time_zone(arguments.Text("--time-zone"));
  if (arguments.Has("--catch-up")) *request.mutable_catch_up() = ToProto(ParseDuration(arguments.Text("--catch-up")));
  *request.mutable_job() = JobRequestOf(arguments);
  const v1::SetScheduleResponse response = Client().Call(request);
  for (const std::string& warning : response.warnings()) Note("warning: " + warning);
  const absl::Time next = FromProto(response.schedule().next_at());
  Note(fmt::format("Schedule {} fires next at {}.", request.name(),
                   absl::FormatTime("%a %Y-%m-%d %H:%M %Z", next, absl::LocalTimeZone())));
  return ExitCode::kSuccess;
}

ExitCode ListSchedules(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::Schedule()),
                  {"SCHEDULE", "CRON", "ZONE", "FILE", "PARAMS", "NEXT", "LAST", "MADE"});
  const v1::ListSchedulesResponse stored = Client().Call(v1::ListSchedulesRequest());
  for (const v1::Schedule& s : stored.schedules()) {
    listing.Add(RecordOf(s), {s.name(), s.cron(), s.time_zone(), s.file_name(), Assignments(s.params()),
                              LocalTime(s.next_at()), s.has_last_at() ? LocalTime(s.last_at()) : "",
                              s.last_job_id() == 0 ? s.last_problem() : fmt::format("job {}", s.last_job_id())});
  }
  listing.Finish("No schedules. Make one with `harrow schedule add`.");
  return ExitCode::kSuccess;
}

ExitCode RemoveSchedule(const Arguments& arguments) {
  v1::DeleteScheduleRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Schedule {} is removed.", request.name()));
  return ExitCode::kSuccess;
}

}  // namespace

Commands ScheduleCommands() {
  const Option name = Required("NAME", "The schedule's name");
  const std::string example = "harrow schedule add nightly deploy/jobs/hf-top-1000.yaml --cron '30 9 * * *'";
  const Options timing = {{"--cron", Option::Kind::kRequired, "'M H D M W'", "When, as in crontab(5)"},
                          Optional("--time-zone", "ZONE", "Such as America/Los_Angeles [UTC]"),
                          Optional("--catch-up", "DURATION", "How late a missed time may still fire [6h]")};
  return {{"schedule", "Have the coordinator submit jobs at set times", example},
          {"schedule add", "Create or replace a schedule", example, Options{name} + timing + JobOptions(), AddSchedule},
          {"schedule list",
           "List the schedules, and how each went last time",
           "harrow schedule list",
           {FormatOption()},
           ListSchedules},
          {"schedule remove", "Remove a schedule", "harrow schedule remove nightly", {name}, RemoveSchedule}};
}

}  // namespace harrow::cli
