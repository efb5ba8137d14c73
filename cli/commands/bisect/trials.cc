#include "cli/commands/bisect/trials.h"

#include <absl/strings/str_join.h>

#include <algorithm>
#include <ranges>

#include "cli/client/interrupt.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"
#include "common/base/random.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli::bisect {
namespace {

v1::Filter FilterForTask(const v1::Result& result) {
  v1::Filter filter;
  filter.add_runs(result.run());
  filter.add_suites(result.suite());
  filter.add_models(result.model());
  for (const auto& [axis, value] : Sorted(result.variant())) filter.add_variant(fmt::format("{}={}", axis, value));
  return filter;
}

v1::Result ResultOfCase(Client& client, uint64_t job, const v1::Result& original) {
  v1::ListResultsRequest request;
  request.set_job(std::to_string(job));
  *request.mutable_filter() = FilterForTask(original);
  std::vector<v1::Result> rows;
  client.ForEachPage(request, [&](const auto& page) { std::ranges::copy(page.results(), std::back_inserter(rows)); });
  return harrow::bisect::ResultAmong(rows, original);
}

// Why the job will not move until somebody acts. Empty if it will.
std::string WhyStuck(const v1::Job& job) {
  for (const v1::Run& run : job.runs()) {
    if (run.waits_for() == v1::WAIT_AGENT) return fmt::format("run {} is {}", run.id(), run.reason());
  }
  return "";
}

}  // namespace

RunningTrials::~RunningTrials() {
  try {
    CancelAll();
  } catch (const std::exception& failure) {
    PrintError(failure.what());
  }
}

uint64_t RunningTrials::Start(size_t value, int round) {
  v1::RerunJobRequest request;
  request.set_job(std::to_string(target_.job.id()));
  *request.mutable_filter() = FilterForTask(target_.original);
  (*request.mutable_params())[target_.param] = target_.values[value];
  if (target_.IsPaired()) (*request.mutable_paired_metrics())[target_.metric] = target_.lower_is_better;
  // The call is repeated if its answer is lost, and must not start a second trial.
  request.set_request_id("bisect-" + RandomHex(kAttemptIdDigits));
  const uint64_t job = client_.Call(request).job().id();
  running_.push_back({.value = value, .round = round, .job = job, .is_paired = target_.IsPaired()});
  return job;
}

std::optional<Trial> RunningTrials::Next() {
  if (running_.empty()) return std::nullopt;
  Trial trial = running_.front();
  v1::WaitJobRequest wait;
  wait.set_job(std::to_string(trial.job));
  *wait.mutable_timeout() = ToProto(absl::Milliseconds(300));
  for (std::string reported; !WasInterrupted();) {
    const v1::Job job = client_.Call(wait).job();
    if (IsFinal(job.state())) {
      trial.result = ResultOfCase(client_, trial.job, target_.original);
      running_.pop_front();
      return trial;
    }
    const std::string stuck = WhyStuck(job);
    if (!stuck.empty() && stuck != reported) Note(fmt::format("warning: in job {}, {}", job.id(), reported = stuck));
  }
  return std::nullopt;
}

void RunningTrials::CancelAll() {
  // Newest first, so that no queued trial starts on a device that another has just given up.
  for (; !running_.empty(); running_.pop_back()) {
    v1::CancelJobRequest request;
    request.set_job(std::to_string(running_.back().job));
    try {
      client_.Call(request);
    } catch (const Error&) {
      throw Unavailable("these trials could not be cancelled; stop each with `harrow cancel`: {}",
                        absl::StrJoin(running_ | std::views::transform(&Trial::job), " "));
    }
  }
}

}  // namespace harrow::cli::bisect
