#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/descriptions.h"
#include "cli/output/job_records.h"
#include "cli/output/listing.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

std::string Seconds(double seconds) { return HumanDuration(absl::Seconds(seconds)); }

ExitCode Results(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  const Record blank = RecordOf(v1::Result());
  Listing listing(format, blank,
                  {"RUN", "SUITE", "MODEL", "CASE", "VARIANT", "OUTCOME", "VERDICT", "TIME", "DEVICE", "DETAIL"});
  v1::ListResultsRequest request;
  *request.mutable_filter() = AttemptsRequestOf(arguments).filter();
  Client client;
  // By id from here on, so that a job submitted between two pages does not change what `last` means.
  const v1::Job job = client.GetJob(arguments.Text("JOB"));
  request.set_job(std::to_string(job.id()));
  request.set_lost(arguments.Has("--lost"));
  request.set_suspect(arguments.Has("--suspect"));
  const std::string cause = arguments.Text("--cause");
  const bool has_runs = job.runs_size() > 1;
  const bool has_suites = std::ranges::any_of(job.runs(), [](const v1::Run& run) { return run.suites_size() > 1; });
  client.ForEachPage(request, [&](const v1::ListResultsResponse& page) {
    for (const v1::Result& r : page.results()) {
      if (!absl::StrContains(r.signature(), cause)) continue;
      const bool ran = !r.agent().empty() || r.seconds() > 0;
      // A table has no use for records, and making them is slow.
      listing.Add(
          format == Format::kTable ? blank : RecordOf(r),
          {has_runs ? r.run() : "", has_suites ? r.suite() : "", r.model(), r.case_(), VariantValues(r.variant()),
           Word(r.outcome()), Word(r.verdict()), ran ? Seconds(r.seconds()) : "", PlaceOf(r), Detail(r)});
    }
  });
  listing.Finish(request.lost() ? "No lost cases match." : "No results match.");
  if (!IsFinal(job.state())) {
    Note(fmt::format("Job {} is still {}: {} of {} tasks have finished.", job.id(), Word(job.state()),
                     job.tally().finished(), job.tasks()));
  }
  return ExitCode::kSuccess;
}

std::string NoteOn(const v1::Attempt& attempt) {
  if (!attempt.is_voided()) return attempt.message();
  if (!attempt.was_shared()) return "voided: " + attempt.message();
  return "voided, as it shared its card: " +
         (attempt.message().empty() ? "it lacked memory, lost a case or was timed" : attempt.message());
}

ExitCode Attempts(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::Attempt()),
                  {"RUN", "WHAT", "ATTEMPT", "DEVICE", "STARTED", "TIME", "OUTCOME", "MESSAGE"});
  v1::ListAttemptsRequest request = AttemptsRequestOf(arguments);
  Client client;
  request.set_job(std::to_string(client.GetJob(request.job()).id()));
  client.ForEachPage(request, [&](const v1::ListAttemptsResponse& page) {
    for (const v1::Attempt& a : page.attempts()) {
      listing.Add(RecordOf(a),
                  {a.run(), Subject(a), std::to_string(a.number()), a.agent().empty() ? a.reason() : PlaceOf(a),
                   LocalTime(a.started_at()), a.has_finished_at() ? Seconds(a.seconds()) : "",
                   a.has_finished_at() ? Word(a.outcome()) : "running", NoteOn(a)});
    }
  });
  listing.Finish("No attempts match.");
  return ExitCode::kSuccess;
}

}  // namespace

Commands ResultCommands() {
  return {
      {"results", "List a job's results, one for each case",
       "harrow results last --verdict new_failure\n  harrow results nightly --variant dtype=bfloat16 --format json",
       Options{JobArgument(), Optional("MODEL", "", "Only this model"),
               Optional("--cause", "TEXT", "Only failures with this in their signature"),
               Flag("--lost", "The cases that it was held to, and that are gone or newly skipped"),
               Flag("--suspect", "Only those whose speed is in doubt, although that fails nothing"), FormatOption()} +
           FilterOptions(),
       Results},
      {"attempts", "List every execution in a job, reruns and prepares included", "harrow attempts last resnet18",
       Options{JobArgument(), Optional("MODEL", "", "Only this model"), FormatOption()} + FilterOptions(), Attempts}};
}

}  // namespace harrow::cli
