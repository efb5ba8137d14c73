#include <algorithm>

#include "cli/bisect/findings.h"
#include "cli/bisect/target.h"
#include "cli/bisect/trials.h"
#include "cli/filters.h"
#include "cli/interrupt.h"
#include "cli/output/listing.h"
#include "cli/output/phrases.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

constexpr uint32_t kMaxRepeats = 20;

struct Effort {
  // 0 for as many as there are free devices.
  size_t parallel = 0;
  int repeats = 0;
};

Effort EffortOf(const Arguments& arguments) {
  const uint32_t parallel = arguments.Number("--parallel", 0);
  const uint32_t repeats = arguments.Number("--confirm", 1);
  if (arguments.Has("--parallel") && parallel == 0) throw InvalidInput("--parallel takes a number from 1");
  if (repeats > kMaxRepeats) throw InvalidInput("--confirm takes a number from 0 to {}", kMaxRepeats);
  return {.parallel = parallel, .repeats = static_cast<int>(repeats)};
}

void AnnounceRound(const bisect::Question& question, const bisect::Search& search, int round, size_t trials,
                   uint64_t first_job) {
  if (round == 1) {
    Note(fmt::format("Bisecting {} of job {} over {} of {}{}.", Subject(question.original), question.job.id(),
                     Count(question.values.size(), "value"), question.param,
                     question.metric.empty() ? "" : ", by " + question.metric));
  }
  const size_t suspects = search.standing().suspects.size();
  std::string aim = suspects == 0 ? "to check the ends" : "to confirm";
  if (suspects > 1) aim = fmt::format("with {} values left", suspects);
  Note(fmt::format("Round {}: {} from job {} on, {}.", round, Count(trials, "trial"), first_job, aim));
}

// Adds to `trials` until the search is over, or interrupted.
void RunRounds(Client& client, const bisect::Question& question, const Effort& effort,
               std::vector<bisect::Trial>& trials) {
  bisect::RunningTrials running(client, question);
  for (int round = 1; !WasInterrupted(); ++round) {
    const bisect::Search search = bisect::Findings(question, trials, effort.repeats).search();
    const size_t width = effort.parallel > 0 ? effort.parallel : bisect::FreeDevices(client, question);
    std::vector<uint64_t> jobs;
    for (const size_t value : search.NextProbes(std::max<size_t>(width, 1))) {
      jobs.push_back(running.Start(value, round));
    }
    if (jobs.empty()) return;
    AnnounceRound(question, search, round, jobs.size(), jobs.front());
    while (const std::optional<bisect::Trial> trial = running.Next()) {
      trials.push_back(*trial);
      Note(fmt::format("  {}: {}", question.values[trial->value],
                       bisect::Findings(question, trials, effort.repeats).Describe(*trial)));
    }
  }
}

ExitCode Bisect(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  const Effort effort = EffortOf(arguments);
  Client client;
  const bisect::Question question = bisect::QuestionOf(client, arguments);
  DeferInterrupts();
  client.RideOutOutages();
  std::vector<bisect::Trial> trials;
  try {
    RunRounds(client, question, effort, trials);
  } catch (const Error&) {
    if (!WasInterrupted()) throw;
  }

  const bisect::Findings findings(question, trials, effort.repeats);
  if (WasInterrupted()) {
    const bool has_lead = !findings.search().standing().suspects.empty();
    Note(has_lead ? "Interrupted. Unconfirmed: " + findings.Headline() : "Interrupted.");
    return ExitCode::kInterrupted;
  }
  if (format == Format::kTable) {
    findings.PrintTable();
  } else {
    PrintRecord(findings.ToRecord(), format);
  }
  return findings.HasCulprit() ? ExitCode::kSuccess : ExitCode::kJobIncomplete;
}

}  // namespace

Commands BisectCommands() {
  return {{"bisect", "Find the value of a param at which a case went bad",
           "harrow bisect last resnet18 --param iree --values 3.1,3.2,3.3,3.4 --metric time_ms\n"
           "  git rev-list --first-parent GOOD^..BAD | harrow bisect nightly resnet18 --param pytorch --values-from -",
           Options{JobArgument(), ModelArgument(), Optional("--param", "NAME", "The param that takes the values"),
                   Repeated("--values", "A,B,...", "The values in order, from either end, with a good and a bad one"),
                   Optional("--values-from", "FILE", "The same, one on each line; - is standard input"),
                   Optional("--case", "NAME", "Which of the model's cases"),
                   Optional("--metric", "NAME", "Find where this metric got worse, instead of a failure"),
                   Flag("--higher-is-better", "For a metric that the suite does not judge, such as a throughput"),
                   Flag("--any-failure", "Count every failure as bad, not only the one that the job had"),
                   Optional("--parallel", "N", "How many values to try at once [the free devices that fit]"),
                   Optional("--confirm", "N", "How often to repeat the first bad value and the one before it [1]"),
                   FormatOption()} +
               FilterOptions(),
           Bisect}};
}

}  // namespace harrow::cli
