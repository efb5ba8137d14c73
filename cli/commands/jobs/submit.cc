#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/client/credentials.h"
#include "cli/client/interrupt.h"
#include "cli/client/local_farm.h"
#include "cli/commands/commands.h"
#include "cli/commands/jobs/follow.h"
#include "cli/commands/jobs/job_request.h"
#include "cli/commands/jobs/job_view.h"
#include "cli/output/descriptions.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

Option RequestIdOption() {
  return Optional("--request-id", "ID", "Submitting again with this id returns the same job");
}

Options SubmitOptions() { return JobOptions() + Options{RequestIdOption()}; }

v1::SubmitJobRequest SubmitRequestOf(const Arguments& arguments) {
  v1::SubmitJobRequest request = JobRequestOf(arguments);
  request.set_request_id(arguments.Text("--request-id"));
  return request;
}

Options WaitOptions() {
  return {Flag("--wait", "Show progress until the job ends, and exit as it did"), CancelOnInterruptOption()};
}

// Call before the job is made: an interrupt must not slip in between that and the wait.
bool PrepareToWait(const Arguments& arguments, bool waits) {
  if (arguments.Has("--cancel-on-interrupt")) {
    if (!waits) throw InvalidInput("--cancel-on-interrupt goes with --wait; add that");
    DeferInterrupts();
  }
  return waits;
}

ExitCode PrintSubmitted(Client& client, const v1::Job& job, const Arguments& arguments, bool waits) {
  Out().PrintLine(std::to_string(job.id()));
  Out().Flush();
  const std::string what = fmt::format("Job {} ({}) has {}.", job.id(), job.name(), DescribePlan(job));
  Note(waits ? what : fmt::format("{} Follow it with `harrow watch {}`.", what, job.id()));
  for (const v1::Run& run : job.runs()) {
    if (run.waits_for() == v1::WAIT_AGENT) {
      Note(fmt::format("warning: run {} is {}", run.id(), run.reason()));
    }
  }
  if (!waits) return ExitCode::kSuccess;
  return Follow(client, job, {.output = Err(), .cancels_on_interrupt = arguments.Has("--cancel-on-interrupt")});
}

v1::Job Send(Client& client, const v1::SubmitJobRequest& request) {
  const v1::SubmitJobResponse response = client.Call(request);
  for (const std::string& warning : response.warnings()) Note("warning: " + warning);
  return response.job();
}

ExitCode Submit(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  v1::SubmitJobRequest request = SubmitRequestOf(arguments);
  request.set_dry_run(arguments.Has("--dry-run"));
  if (arguments.Has("--format") && !request.dry_run()) {
    throw InvalidInput("--format is for --dry-run; submit prints only the job's id, and `harrow show` the rest");
  }
  Client client;
  if (request.dry_run()) {
    PrintJob(Send(client, request), format);
    return ExitCode::kSuccess;
  }
  const bool waits = PrepareToWait(arguments, arguments.Has("--wait"));
  return PrintSubmitted(client, Send(client, request), arguments, waits);
}

ExitCode RunJob(const Arguments& arguments) {
  const v1::SubmitJobRequest request = SubmitRequestOf(arguments);
  if (!ConfiguredToken()) StartLocalFarm({}, 0);
  Client client;
  const bool waits = PrepareToWait(arguments, true);
  return PrintSubmitted(client, Send(client, request), arguments, waits);
}

ExitCode Rerun(const Arguments& arguments) {
  v1::RerunJobRequest request;
  request.set_job(arguments.Text("JOB"));
  request.set_failed_only(arguments.Has("--failed"));
  request.set_request_id(arguments.Text("--request-id"));
  *request.mutable_filter() = FilterOf(arguments);
  const Values params = ParseAssignments(arguments.All("--set"), "--set");
  request.mutable_params()->insert(params.begin(), params.end());
  Client client;
  const bool waits = PrepareToWait(arguments, arguments.Has("--wait"));
  return PrintSubmitted(client, client.Call(request).job(), arguments, waits);
}

}  // namespace

Commands SubmitCommands() {
  return {
      {"run", "Run a job and wait for it, on a local farm unless you are logged in to another",
       "harrow run deploy/jobs/quickstart.yaml\n  harrow run --suite ./my-suite --model resnet18",
       SubmitOptions() + Options{CancelOnInterruptOption()}, RunJob},
      {"submit", "Queue a job, and print its id",
       "harrow submit nightly.yaml --set pr=3087 --wait\n  harrow submit --suite torch-zoo --matrix dtype=all --runner "
       "arch=gfx942",
       SubmitOptions() + WaitOptions() +
           Options{Flag("--dry-run", "Print the plan and when it would end, and store nothing"),
                   Optional("--format", "FORMAT", "For --dry-run: table, json or csv")},
       Submit},
      {"rerun", "Queue an ended job again, or part of it, with the same suite versions",
       "harrow rerun last --failed --wait\n  harrow rerun nightly --model resnet18 --set pytorch=release/2.5",
       Options{
           JobArgument(), Flag("--failed", "Only the tasks that failed, are missing or lost cases"),
           Repeated("--set", "PARAM=VALUE", "Change a param. The job is then a trial, which stays out of the history"),
           RequestIdOption()} +
           FilterOptions() + WaitOptions(),
       Rerun}};
}

}  // namespace harrow::cli
