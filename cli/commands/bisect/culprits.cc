#include "cli/commands/bisect/culprits.h"

#include <absl/time/clock.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "cli/client/client.h"
#include "cli/client/interrupt.h"
#include "cli/commands/results/attempt_choice.h"
#include "cli/output/bisection.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::cli::bisect {
namespace {

v1::Job FollowBisection(Client& client, v1::Job job) {
  for (std::set<std::string> told; job.bisection().is_running() && !WasInterrupted();) {
    for (const v1::Search& search : job.bisection().searches()) {
      const std::string news = Subject(search.example()) + ": " + search.summary();
      if (search.is_running() && told.insert(news).second) Note("  " + Printable(news));
    }
    absl::SleepFor(kPollInterval);
    job = client.GetJob(std::to_string(job.id()));
  }
  return job;
}

}  // namespace

ExitCode FindCulprits(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  v1::BisectJobRequest request;
  request.set_job(arguments.Text("JOB"));
  if (arguments.Has("--budget")) *request.mutable_budget() = ToProto(ParseDuration(arguments.Text("--budget")));
  Client client;
  v1::Job job = client.Call(request).job();
  Note(fmt::format("The coordinator is bisecting job {}, within {} of card time.", job.id(),
                   HumanDuration(absl::Seconds(job.bisection().budget_seconds() - job.bisection().card_seconds()))));
  DeferInterrupts();
  client.EnableRetries();
  job = FollowBisection(client, job);
  if (job.bisection().is_running()) {
    Note(fmt::format("It goes on without you. `harrow show {0}` has its findings, and `harrow cancel {0}` stops it.",
                     job.id()));
    return ExitCode::kInterrupted;
  }
  if (format == Format::kTable) {
    PrintBisection(job);
  } else if (format == Format::kJson) {
    PrintRecord(Record(BisectionJson(job.bisection())), format);
  } else {
    Listing listing(format, Record(SearchJson({})), {});
    for (const v1::Search& search : job.bisection().searches()) listing.Add(Record(SearchJson(search)), {});
    listing.Finish("");
  }
  const bool is_whole =
      job.bisection().reason().empty() && std::ranges::all_of(job.bisection().searches(), &v1::Search::has_culprit);
  return is_whole ? ExitCode::kSuccess : ExitCode::kJobIncomplete;
}

}  // namespace harrow::cli::bisect
