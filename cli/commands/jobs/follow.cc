#include "cli/commands/jobs/follow.h"

#include <fmt/core.h>

#include <set>
#include <utility>

#include "cli/client/interrupt.h"
#include "cli/commands/jobs/progress.h"
#include "cli/commands/jobs/summary.h"
#include "common/base/error.h"
#include "common/base/times.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

// Tasks finish out of the plan's order, so new results can be anywhere in the list.
class ResultFeed {
 public:
  void PrintNew(Client& client, const v1::Job& job, Progress& progress) {
    if (job.tally().finished() == finished_ || (SteadyNow() < next_look_ && !IsFinal(job.state()))) return;
    finished_ = job.tally().finished();
    const absl::Time start = SteadyNow();
    progress.Clear();
    v1::ListResultsRequest request;
    request.set_job(std::to_string(job.id()));
    client.ForEachPage(request, [&](const v1::ListResultsResponse& page) {
      for (const v1::Result& result : page.results()) {
        if (seen_
                .insert({result.run(), result.suite(), FormatVariant(Sorted(result.variant())), result.model(),
                         result.case_()})
                .second) {
          Out().PrintLine(ResultLine(result, Out()));
        }
      }
    });
    Out().Flush();
    // A large job is read less often, so that watching it never takes more than a tenth of the time.
    next_look_ = SteadyNow() + 10 * (SteadyNow() - start);
  }

 private:
  uint32_t finished_ = 0;
  absl::Time next_look_ = absl::InfinitePast();
  std::set<Names> seen_;
};

ExitCode ExitCodeOf(v1::State state) {
  if (state == v1::STATE_PASSED) return ExitCode::kSuccess;
  return state == v1::STATE_FAILED ? ExitCode::kJobFailed : ExitCode::kJobIncomplete;
}

}  // namespace

Option CancelOnInterruptOption() {
  return Flag("--cancel-on-interrupt", "Cancel the job if the wait gets SIGINT or SIGTERM");
}

ExitCode Follow(Client& client, v1::Job job, const FollowOptions& options) {
  DeferInterrupts();
  client.EnableRetries();
  v1::WaitJobRequest wait;
  wait.set_job(std::to_string(job.id()));
  *wait.mutable_timeout() = ToProto(absl::Milliseconds(300));

  const absl::Time submitted_at = FromProto(job.submitted_at());
  Progress progress;
  ResultFeed feed;
  bool has_warned = false;
  while (!IsFinal(job.state()) && !WasInterrupted()) {
    try {
      job = client.Call(wait).job();
    } catch (const Error&) {
      if (!WasInterrupted()) throw;
    }
    if (FromProto(job.submitted_at()) != submitted_at) {
      progress.Clear();
      throw NotFound("job {} is now another job, so the coordinator was restored from a backup; submit yours again",
                     job.id());
    }
    if (IsFinal(job.state())) break;
    if (!job.reason().empty() && !std::exchange(has_warned, true)) {
      progress.Clear();
      Note(fmt::format("warning: job {} is {}", job.id(), job.reason()));
    }
    if (options.shows_results) feed.PrintNew(client, job, progress);
    progress.Show(job);
  }
  progress.Clear();

  if (!IsFinal(job.state())) {
    if (!options.cancels_on_interrupt) {
      Note(fmt::format("Job {0} goes on. Follow it with `harrow wait {0}`, or stop it with `harrow cancel {0}`.",
                       job.id()));
      return ExitCode::kInterrupted;
    }
    v1::CancelJobRequest cancel;
    cancel.set_job(wait.job());
    cancel.set_spares_bisection(true);
    job = client.Call(cancel).job();
  }
  if (options.shows_results) {
    feed.PrintNew(client, job, progress);
    Out().PrintLine("");
  }
  PrintSummary(client, job, options.output);
  return ExitCodeOf(job.state());
}

}  // namespace harrow::cli
