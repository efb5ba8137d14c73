#include "cli/commands/jobs/summary.h"

#include <fmt/core.h>

#include <algorithm>

#include "cli/commands/jobs/job_view.h"
#include "cli/output/descriptions.h"
#include "common/base/text.h"
#include "common/model/model_list.h"
#include "common/model/project.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

constexpr int kMaxListedResults = 12;
constexpr int kMaxListedCauses = 12;

void PrintFailuresOfKind(Client& client, const v1::Job& job, v1::AttemptKind kind, const Output& output) {
  v1::ListAttemptsRequest request;
  request.set_job(std::to_string(job.id()));
  request.set_kind(kind);
  std::map<Names, v1::Attempt> latest;
  for (const v1::Attempt& attempt : AllAttempts(client, request)) {
    latest[{attempt.run(), Subject(attempt), kind == v1::ATTEMPT_KIND_PREPARE ? attempt.agent() : ""}] = attempt;
  }
  for (const auto& [key, attempt] : latest) {
    if (!IsFailure(attempt.outcome()) && attempt.outcome() != v1::OUTCOME_ERROR) continue;
    const std::string outcome = Word(attempt.outcome());
    output.PrintLine(fmt::format("{} {} on {}: {}", output.Painted(fmt::format("{:<8}", outcome), ColourOf(outcome)),
                                 Subject(attempt), attempt.agent(), Printable(attempt.message())));
    output.PrintLine(output.Painted("         " + CommandFor("logs", job, attempt), Colour::kDim));
  }
}

// Whoever names a folder may well think that its files are tested as they are now.
void PrintLocalCommits(const v1::Job& job, const Output& output) {
  Names lines;
  for (const v1::Run& run : job.runs()) {
    for (const v1::Run::Suite& suite : run.suites()) {
      const std::string project = suite.name().substr(WithoutProject(suite.name()).size());
      for (const auto& [name, value] : Sorted(suite.params())) {
        if (!project.starts_with("@/") || !IsCommit(value)) continue;
        lines.push_back(
            fmt::format("This is commit {:.12} of {}, without uncommitted changes.", value, project.substr(1)));
      }
    }
  }
  for (const std::string& line : WithoutRepeats(lines)) output.PrintLine(line);
}

class Summary {
 public:
  Summary(Client& client, const v1::Job& job, const Output& output) : client_(client), job_(job), output_(output) {}

  void PrintVerdict(v1::Verdict verdict) {
    v1::ListResultsRequest request;
    request.set_job(std::to_string(job_.id()));
    request.set_page_size(kMaxListedResults);
    request.mutable_filter()->add_verdicts(verdict);
    // Tasks that never ran share one cause, which the headline gives.
    if (verdict == v1::VERDICT_MISSING) {
      for (const v1::Outcome outcome :
           {v1::OUTCOME_ERROR, v1::OUTCOME_PASS, v1::OUTCOME_FAIL, v1::OUTCOME_CRASH, v1::OUTCOME_TIMEOUT}) {
        request.mutable_filter()->add_outcomes(outcome);
      }
    }
    const v1::ListResultsResponse page = client_.Call(request);
    const bool is_all = page.next_page_token().empty();
    const bool has_causes = verdict != v1::VERDICT_SLOWER && verdict != v1::VERDICT_FIXED;
    if (is_all || !has_causes) {
      for (const v1::Result& result : page.results()) PrintResult(result);
      if (!is_all) PrintMore("results", verdict);
    }
    if (has_causes && !page.results().empty()) PrintCauses(request.filter(), !is_all);
  }

  // Known failures are no news, unless they have become other failures.
  void PrintChangedFailures() {
    v1::ListResultsRequest request;
    request.set_job(std::to_string(job_.id()));
    request.mutable_filter()->add_verdicts(v1::VERDICT_KNOWN_FAILURE);
    int changed = 0;
    client_.ForEachPage(request, [&](const v1::ListResultsResponse& page) {
      for (const v1::Result& result : page.results()) {
        if (result.status_changed() && ++changed <= kMaxListedResults) PrintResult(result);
      }
    });
    if (changed > kMaxListedResults) PrintMore("results", v1::VERDICT_KNOWN_FAILURE);
  }

  void PrintLostCases() {
    v1::ListResultsRequest request;
    request.set_job(std::to_string(job_.id()));
    request.set_page_size(kMaxListedResults);
    request.set_lost(true);
    const v1::ListResultsResponse page = client_.Call(request);
    for (const v1::Result& result : page.results()) {
      output_.PrintLine(
          fmt::format("{} {}: {}", output_.Painted("lost    ", ColourOf("missing")), Subject(result), result.note()));
    }
    if (!page.next_page_token().empty()) {
      output_.PrintLine(fmt::format("... and more: harrow results {} --lost", job_.id()));
    }
  }

  void PrintSuspects() {
    v1::ListResultsRequest request;
    request.set_job(std::to_string(job_.id()));
    request.set_page_size(kMaxListedResults);
    request.set_suspect(true);
    const v1::ListResultsResponse page = client_.Call(request);
    for (const v1::Result& result : page.results()) {
      output_.PrintLine(fmt::format("{} {}: {}", output_.Painted("unsure  ", ColourOf("flaky")), Subject(result),
                                    Printable(result.note())));
    }
    if (!page.next_page_token().empty()) {
      output_.PrintLine(fmt::format("... and more: harrow results {} --suspect", job_.id()));
    }
  }

 private:
  void PrintResult(const v1::Result& result) {
    output_.PrintLine(ResultLine(result, output_));
    if (result.agent().empty() || result.verdict() == v1::VERDICT_FIXED) return;
    output_.PrintLine(output_.Painted("         " + LogCommand(job_, result), Colour::kDim));
  }

  // Without `in_place_of_results`, only those that follow the hardware.
  void PrintCauses(const v1::Filter& filter, bool in_place_of_results) {
    v1::ListCausesRequest request;
    request.set_job(std::to_string(job_.id()));
    *request.mutable_filter() = filter;
    const v1::ListCausesResponse response = client_.Call(request);
    for (int i = 0; i < std::min(response.causes_size(), kMaxListedCauses); ++i) {
      const v1::Cause& cause = response.causes(i);
      if (!in_place_of_results && cause.follows().empty()) continue;
      if (cause.results() > 1) {
        const std::string where =
            cause.follows().empty() ? "" : fmt::format(", all on {} {}", cause.follows(), cause.place());
        output_.PrintLine(output_.Painted(
            Printable(fmt::format("{} with one cause{}: {}", cause.results(), where, cause.signature())),
            Colour::kBold));
      }
      if (in_place_of_results) PrintResult(cause.examples(0));
    }
    if (response.total() > kMaxListedCauses) PrintMore("causes", filter.verdicts(0));
  }

  void PrintMore(std::string_view command, v1::Verdict verdict) {
    output_.PrintLine(fmt::format("... and more: harrow {} {} --verdict {}", command, job_.id(), Word(verdict)));
  }

  Client& client_;
  const v1::Job& job_;
  const Output& output_;
};

}  // namespace

void PrintSummary(Client& client, const v1::Job& job, const Output& output) {
  if (job.state() != v1::STATE_PASSED) {
    for (const v1::AttemptKind kind : kKindsAboutSuite) PrintFailuresOfKind(client, job, kind, output);
  }
  Summary summary(client, job, output);
  for (const v1::Verdict verdict :
       {v1::VERDICT_NEW_FAILURE, v1::VERDICT_SLOWER, v1::VERDICT_MISSING, v1::VERDICT_FLAKY, v1::VERDICT_FIXED}) {
    summary.PrintVerdict(verdict);
  }
  summary.PrintChangedFailures();
  if (job.suspects() > 0) summary.PrintSuspects();
  if (job.lost() > 0) summary.PrintLostCases();
  PrintLocalCommits(job, output);
  output.PrintLine(Headline(job, output));
  if (job.tasks() == 0) return;
  output.PrintLine(
      fmt::format("{}: {}. All of them: harrow results {}", Count(job.tasks(), "task"), Counts(job.tally()), job.id()));
}

std::string ResultLine(const v1::Result& result, const Output& output) {
  const std::map<v1::Verdict, std::string> words = {{v1::VERDICT_FLAKY, "flaky"},
                                                    {v1::VERDICT_SLOWER, "slower"},
                                                    {v1::VERDICT_FIXED, "fixed"},
                                                    {v1::VERDICT_KNOWN_FAILURE, "known"}};
  std::string word = words.contains(result.verdict()) ? words.at(result.verdict()) : Word(result.outcome());
  if (result.verdict() == v1::VERDICT_NEW_FAILURE && result.outcome() == v1::OUTCOME_PASS) word = "worse";
  if (result.verdict() == v1::VERDICT_MISSING && result.outcome() == v1::OUTCOME_PASS) word = "missing";
  const std::string detail = CutToWidth(Detail(result), 300);
  return fmt::format("{} {}{}", output.Painted(fmt::format("{:<8}", word), ColourOf(Word(result.verdict()))),
                     Subject(result), detail.empty() ? "" : ": " + detail);
}

}  // namespace harrow::cli
