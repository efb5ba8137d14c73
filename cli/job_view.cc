#include "cli/job_view.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/filters.h"
#include "cli/output/phrases.h"
#include "cli/records.h"
#include "common/text.h"
#include "common/words.h"

namespace harrow::cli {
namespace {

constexpr int kMaxListedResults = 25;

std::string Headline(const v1::Job& job, const Output& output) {
  if (job.id() == 0) return fmt::format("Job {} would run {}", Printable(job.name()), Count(job.tasks(), "task"));
  const std::string state = Word(job.state());
  std::string line = fmt::format("Job {} ({}) {}{}", job.id(), Printable(job.name()),
                                 job.state() == v1::STATE_PASSED || job.state() == v1::STATE_FAILED ? "" : "is ",
                                 output.Painted(state, ColourOf(state)));
  if (job.has_started_at()) line += (IsFinal(job.state()) ? " after " : " for ") + Elapsed(job);
  return job.reason().empty() ? line : line + ": " + Printable(job.reason());
}

void PrintField(std::string_view name, const std::string& value) {
  if (!value.empty()) Out().PrintLine(fmt::format("  {:<10} {}", name, Printable(value)));
}

std::string Choices(const google::protobuf::Map<std::string, v1::ValueList>& choices) {
  TextMap joined;
  for (const auto& [name, list] : choices) joined[name] = absl::StrJoin(list.values(), ",");
  return Assignments(joined);
}

void PrintRuns(const v1::Job& job) {
  Table runs(Out(), {"RUN", "STATE", "ARCH", "GATE", "NEEDS", "TASKS", "RESULTS", "NOTE"});
  for (const v1::Run& run : job.runs()) {
    runs.Add({run.id(), job.id() == 0 ? "" : Word(run.state()), run.arch(), Word(run.gate()),
              absl::StrJoin(run.needs(), ","), std::to_string(run.tasks()), Counts(run.tally()), run.reason()});
  }
  runs.FinishAsParagraph();
  for (const v1::Run& run : job.runs()) {
    Out().PrintLine("\n" + Out().Painted("Run " + run.id(), Colour::kBold));
    PrintField("runner", Choices(run.runner()));
    for (const v1::Run::Suite& suite : run.suites()) {
      PrintField("suite", fmt::format("{} {:.12}: {} in {}", suite.name(), suite.version(),
                                      Count(suite.model_count(), "model"), Count(suite.variant_count(), "variant")));
      PrintField("  matrix", Choices(suite.matrix()));
      PrintField("  params", Assignments(suite.params()));
    }
    PrintField("outputs", Assignments(run.outputs()));
  }
}

void PrintDevices(const v1::Job& job) {
  Table hosts(Out(), {"AGENT", "DRIVER", "PACKAGES"});
  for (const v1::Host& host : job.hosts()) {
    hosts.Add({host.agent(), absl::StrJoin(host.driver_versions(), ","), Assignments(host.package_versions())});
  }
  hosts.FinishAsParagraph();
  Table running(Out(), {"DEVICE", "SINCE", "RUNNING"});
  for (const v1::Attempt& attempt : job.running()) {
    running.Add({attempt.agent() + '/' + attempt.device().id(), LocalTime(attempt.started_at()), Subject(attempt)});
  }
  running.FinishAsParagraph();
}

void PrintFailedPrepares(Client& client, const v1::Job& job, const Output& output) {
  v1::ListAttemptsRequest request;
  request.set_job(std::to_string(job.id()));
  request.set_kind(v1::ATTEMPT_KIND_PREPARE);
  std::map<Names, v1::Attempt> latest;
  for (const v1::Attempt& attempt : AllAttempts(client, request)) {
    latest[{attempt.run(), attempt.suite(), attempt.agent()}] = attempt;
  }
  for (const auto& [key, attempt] : latest) {
    if (!IsFailure(attempt.outcome()) && attempt.outcome() != v1::OUTCOME_ERROR) continue;
    const std::string outcome = Word(attempt.outcome());
    output.PrintLine(fmt::format("{} {} on {}: {}", output.Painted(fmt::format("{:<8}", outcome), ColourOf(outcome)),
                                 Subject(attempt), attempt.agent(), Printable(attempt.message())));
    output.PrintLine(output.Painted("         " + LogCommand(job, attempt), Colour::kDim));
  }
}

// `filter` is the same as `options` says on a command line.
void PrintResults(Client& client, const v1::Job& job, const v1::Filter& filter, const std::string& options,
                  const Output& output) {
  v1::ListResultsRequest request;
  request.set_job(std::to_string(job.id()));
  request.set_page_size(kMaxListedResults);
  *request.mutable_filter() = filter;
  const v1::ListResultsResponse page = client.Call(request);
  for (const v1::Result& result : page.results()) {
    v1::Attempt attempt;
    attempt.set_run(result.run());
    attempt.set_suite(result.suite());
    attempt.set_model(result.model());
    *attempt.mutable_variant() = result.variant();
    // What is worth reading about a flaky pass is the attempt that failed.
    if (result.verdict() == v1::VERDICT_FLAKY && result.outcome() == v1::OUTCOME_PASS) attempt.set_number(1);
    output.PrintLine(ResultLine(result, output));
    if (result.attempts() > 0) output.PrintLine(output.Painted("         " + LogCommand(job, attempt), Colour::kDim));
  }
  if (!page.next_page_token().empty()) {
    output.PrintLine(fmt::format("... and more: harrow results {} {}", job.id(), options));
  }
}

}  // namespace

void PrintJob(const v1::Job& job, Format format) {
  if (format != Format::kTable) {
    PrintRecord(format == Format::kJson ? DetailedRecordOf(job) : RecordOf(job), format);
  } else {
    Out().PrintLine(Headline(job, Out()));
    if (job.id() != 0) {
      PrintField("submitted", fmt::format("{} by {}", LocalTime(job.submitted_at()), job.submitted_by()));
      PrintField("tasks",
                 fmt::format("{} of {} finished  {}", job.tally().finished(), job.tasks(), Counts(job.tally())));
    }
    PrintField("params", Assignments(job.params()));
    PrintField("priority", job.priority() == 0 ? "" : std::to_string(job.priority()));
    PrintField("group", job.concurrency_group());
    PrintField("rerun of", RerunOf(job));
    PrintRuns(job);
    PrintDevices(job);
  }
}

void PrintSummary(Client& client, const v1::Job& job, const Output& output) {
  if (job.state() != v1::STATE_PASSED) PrintFailedPrepares(client, job, output);
  for (const v1::Verdict verdict : {v1::VERDICT_NEW_FAILURE, v1::VERDICT_MISSING, v1::VERDICT_FLAKY}) {
    v1::Filter filter;
    filter.add_verdicts(verdict);
    // Tasks that never ran share one cause, which the headline gives.
    if (verdict == v1::VERDICT_MISSING) filter.add_outcomes(v1::OUTCOME_ERROR);
    PrintResults(client, job, filter, "--verdict " + Word(verdict), output);
  }
  output.PrintLine(Headline(job, output));
  output.PrintLine(
      fmt::format("{}: {}. All of them: harrow results {}", Count(job.tasks(), "task"), Counts(job.tally()), job.id()));
}

std::string ResultLine(const v1::Result& result, const Output& output) {
  const std::string word = result.verdict() == v1::VERDICT_FLAKY ? Word(result.verdict()) : Word(result.outcome());
  const std::string detail = CutToWidth(Detail(result), 300);
  return fmt::format("{} {}{}", output.Painted(fmt::format("{:<8}", word), ColourOf(word)), Subject(result),
                     detail.empty() ? "" : ": " + detail);
}

}  // namespace harrow::cli
