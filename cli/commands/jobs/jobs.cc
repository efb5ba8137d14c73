#include <fmt/core.h>

#include "cli/arguments/dates.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/commands/jobs/follow.h"
#include "cli/commands/jobs/job_view.h"
#include "cli/output/descriptions.h"
#include "cli/output/job_records.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

ExitCode ListJobs(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  // People want the last few. A program that does not say wants them all.
  const uint32_t limit = arguments.Number("--limit", format == Format::kTable ? 20 : 0);
  v1::ListJobsRequest request;
  request.set_name(arguments.Text("--name"));
  for (const std::string& state : arguments.List("--state")) request.add_states(ParseWord<v1::State>(state));
  if (arguments.Has("--since")) *request.mutable_since() = ToProto(ParsePast(arguments.Text("--since"), "--since"));

  Client client;
  Listing listing(format, RecordOf(v1::Job()),
                  {"JOB", "NAME", "STATE", "SUBMITTED", "TIME", "TASKS", "RERUN OF", "RESULTS"});
  uint32_t listed = 0;
  do {
    request.set_page_size(limit == 0 ? 0 : limit - listed);
    const v1::ListJobsResponse page = client.Call(request);
    for (const v1::Job& job : page.jobs()) {
      listing.Add(RecordOf(job),
                  {std::to_string(job.id()), job.name(), Word(job.state()), LocalTime(job.submitted_at()), Elapsed(job),
                   fmt::format("{}/{}", job.tally().finished(), job.tasks()), RerunOf(job),
                   Counts(job.tally()) + (job.lost() == 0 ? "" : ", " + Count(job.lost(), "case") + " lost")});
    }
    listed += page.jobs_size();
    request.set_page_token(page.next_page_token());
  } while (!request.page_token().empty() && listed != limit);
  listing.Finish("No jobs. Submit one with `harrow submit JOB.yaml`.");
  if (!request.page_token().empty() && !arguments.Has("--limit")) {
    Note("There are older jobs; --limit 0 lists them all.");
  }
  return ExitCode::kSuccess;
}

ExitCode Show(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  PrintJob(Client().GetJob(arguments.Text("JOB")), format);
  return ExitCode::kSuccess;
}

// A name means a whole job, but whoever has just rerun part of it may mean that rerun.
v1::Job JobToActOn(Client& client, const Arguments& arguments) {
  v1::Job job = client.GetJob(arguments.Text("JOB"));
  if (job.name() != arguments.Text("JOB")) return job;
  v1::ListJobsRequest unfinished;
  unfinished.set_name(job.name());
  unfinished.add_states(v1::STATE_QUEUED);
  unfinished.add_states(v1::STATE_RUNNING);
  const v1::ListJobsResponse same_name = client.Call(unfinished);
  for (const v1::Job& other : same_name.jobs()) {
    if (!other.is_partial() || other.id() == job.id()) continue;
    Note(fmt::format("warning: {} means job {}. The partial rerun that is {} goes by its number, {}.", job.name(),
                     job.id(), Word(other.state()), other.id()));
  }
  return job;
}

ExitCode Wait(const Arguments& arguments) {
  Client client;
  return Follow(client, JobToActOn(client, arguments),
                {.output = Out(), .cancels_on_interrupt = arguments.Has("--cancel-on-interrupt")});
}

ExitCode Watch(const Arguments& arguments) {
  Client client;
  return Follow(
      client, JobToActOn(client, arguments),
      {.output = Out(), .shows_results = true, .cancels_on_interrupt = arguments.Has("--cancel-on-interrupt")});
}

ExitCode Cancel(const Arguments& arguments) {
  Client client;
  v1::CancelJobRequest request;
  const v1::Job before = JobToActOn(client, arguments);
  request.set_job(std::to_string(before.id()));
  request.set_spares_bisection(!before.bisection().is_running());
  const v1::Job job = client.Call(request).job();
  if (before.bisection().is_running()) {
    Note(fmt::format("The bisection of job {} is cancelled.", job.id()));
    return ExitCode::kSuccess;
  }
  Note(job.state() == v1::STATE_CANCELLED ? fmt::format("Job {} is cancelled: {}.", job.id(),
                                                        job.tasks() == 0 ? "it had no tasks yet" : Counts(job.tally()))
                                          : fmt::format("Job {} had already ended ({}).", job.id(), Word(job.state())));
  return ExitCode::kSuccess;
}

ExitCode Delete(const Arguments& arguments) {
  Client client;
  v1::DeleteJobRequest request;
  request.set_job(std::to_string(client.GetJob(arguments.Text("JOB")).id()));
  const v1::DeleteJobResponse deleted = client.Call(request);
  Note(fmt::format(
      "Job {} is deleted. {}", request.job(),
      deleted.backups().empty() ? "No backup on the coordinator's host holds it." : "These backups still hold it:"));
  for (const std::string& backup : deleted.backups()) Out().PrintLine(Printable(backup));
  return ExitCode::kSuccess;
}

}  // namespace

Commands JobCommands() {
  return {{"jobs",
           "List jobs, newest first",
           "harrow jobs --name nightly --state failed,incomplete",
           {Optional("--name", "NAME", "Only jobs of this name"),
            Repeated("--state", "WORD", "queued, running, passed, failed, incomplete or cancelled"),
            Optional("--since", "WHEN", "Only those submitted since a date, or within a time such as 7d"),
            Optional("--limit", "N", "At most this many; 0 for all [20 in a table, otherwise all]"), FormatOption()},
           ListJobs},
          {"show",
           "Describe a job: its runs and hosts, why it waits, and when it will end",
           "harrow show last",
           {JobArgument(), FormatOption()},
           Show},
          {"wait",
           "Wait for a job to end, and exit as it did",
           "harrow wait nightly",
           {JobArgument(), CancelOnInterruptOption()},
           Wait},
          {"watch",
           "Like wait, and print each result as it comes",
           "harrow watch last",
           {JobArgument(), CancelOnInterruptOption()},
           Watch},
          {"cancel",
           "Stop a job or its bisection, and keep the results that it has",
           "harrow cancel 42",
           {JobArgument()},
           Cancel},
          {"delete",
           "Remove a job and all that it stored, for good",
           "harrow delete 42",
           {Required("JOB", "The job")},
           Delete}};
}

}  // namespace harrow::cli
