#include <algorithm>

#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/client/interrupt.h"
#include "cli/commands/bisect/culprits.h"
#include "cli/commands/bisect/findings.h"
#include "cli/commands/bisect/target.h"
#include "cli/commands/bisect/trials.h"
#include "cli/commands/commands.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

constexpr uint32_t kMaxRepeats = 20;

struct SearchOptions {
  // 0 for as many as there are free devices.
  size_t parallel = 0;
  int repeats = 0;
};

SearchOptions SearchOptionsOf(const Arguments& arguments) {
  const uint32_t parallel = arguments.Number("--parallel", 0);
  const uint32_t repeats = arguments.Number("--confirm", 1);
  if (arguments.Has("--parallel") && parallel == 0) throw InvalidInput("--parallel takes a number from 1");
  if (repeats > kMaxRepeats) throw InvalidInput("--confirm takes a number from 0 to {}", kMaxRepeats);
  return {.parallel = parallel, .repeats = static_cast<int>(repeats)};
}

void PrintRound(const bisect::Target& target, const bisect::Search& search, int round, size_t trials,
                uint64_t first_job) {
  if (round == 1) {
    Note(fmt::format("Bisecting {} of job {} over {} of {}{}.", Subject(target.original), target.job.id(),
                     Count(target.values.size(), "value"), target.param,
                     target.metric.empty() ? "" : ", by " + target.metric));
  }
  const size_t suspects = search.conclusion().suspects.size();
  std::string aim = suspects == 0 ? "to check the ends" : "to confirm";
  if (suspects > 1) aim = fmt::format("with {} values left", suspects);
  Note(fmt::format("Round {}: {} from job {} on, {}.", round, Count(trials, "trial"), first_job, aim));
}

// Adds to `trials` until the search is over, or interrupted.
void RunRounds(Client& client, const bisect::Target& target, const SearchOptions& options,
               std::vector<bisect::Trial>& trials) {
  bisect::RunningTrials running(client, target);
  for (int round = 1; !WasInterrupted(); ++round) {
    const bisect::Search search = bisect::Findings(target, trials, options.repeats).search();
    const size_t width = options.parallel > 0 ? options.parallel : bisect::FreeDevices(client, target);
    std::vector<uint64_t> jobs;
    for (const size_t value : search.NextProbes(std::max<size_t>(width, 1))) {
      jobs.push_back(running.Start(value, round));
    }
    if (jobs.empty()) return;
    PrintRound(target, search, round, jobs.size(), jobs.front());
    while (const std::optional<bisect::Trial> trial = running.Next()) {
      trials.push_back(*trial);
      Note(fmt::format("  {}: {}", target.values[trial->value],
                       bisect::Findings(target, trials, options.repeats).Describe(*trial)));
    }
  }
}

Options OptionsOfOneSearch() {
  return Options{ModelArgument(),
                 Optional("--param", "NAME", "The param that takes the values"),
                 Repeated("--values", "A,B,...", "The values in order, from either end, with a good and a bad one"),
                 Optional("--values-from", "FILE", "The same, one on each line; - is standard input"),
                 Optional("--case", "NAME", "Which of the model's cases"),
                 Optional("--metric", "NAME", "Find where this metric got worse, instead of a failure"),
                 Flag("--higher-is-better", "For a metric that the suite does not judge, such as a throughput"),
                 Flag("--any-failure", "Count every failure as bad, not only the one that the job had"),
                 Optional("--parallel", "N", "How many values to try at once [the free devices that fit]"),
                 Optional("--confirm", "N", "How often to repeat the first bad value and the one before it [1]")} +
         FilterOptions();
}

ExitCode Bisect(const Arguments& arguments) {
  if (std::ranges::none_of(OptionsOfOneSearch(), [&](const Option& option) { return arguments.Has(option.name); })) {
    return bisect::FindCulprits(arguments);
  }
  if (arguments.Has("--budget")) throw InvalidInput("--budget is for a whole job; give only JOB with it");
  const Format format = FormatOf(arguments);
  const SearchOptions options = SearchOptionsOf(arguments);
  Client client;
  const bisect::Target target = bisect::TargetOf(client, arguments);
  DeferInterrupts();
  client.EnableRetries();
  std::vector<bisect::Trial> trials;
  try {
    RunRounds(client, target, options, trials);
  } catch (const Error&) {
    if (!WasInterrupted()) throw;
  }

  const bisect::Findings findings(target, trials, options.repeats);
  if (WasInterrupted()) {
    const bool has_suspects = !findings.search().conclusion().suspects.empty();
    Note(has_suspects ? "Interrupted. Unconfirmed: " + findings.Headline() : "Interrupted.");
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
  return {{"bisect", "Find the commits that broke a job, or the value of a param at which a case went bad",
           "harrow bisect nightly\n"
           "  harrow bisect last resnet18 --param iree --values 3.1,3.2,3.3,3.4 --metric time_ms\n"
           "  git rev-list --first-parent GOOD^..BAD | harrow bisect nightly resnet18 --param pytorch --values-from -",
           Options{JobArgument(), Optional("--budget", "DURATION", "Card time for a whole job's searches [8h]"),
                   FormatOption()} +
               OptionsOfOneSearch(),
           Bisect}};
}

}  // namespace harrow::cli
