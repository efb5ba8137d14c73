#include "cli/commands/bisect/target.h"

#include <absl/strings/str_join.h>

#include <algorithm>

#include "cli/arguments/filters.h"
#include "cli/commands/bisect/values.h"
#include "cli/commands/results/attempt_choice.h"
#include "cli/output/descriptions.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/facts.h"
#include "common/model/words.h"

namespace harrow::cli::bisect {
namespace {

bool IsProblem(const v1::Result& result) {
  return IsFailure(result.outcome()) || result.verdict() == v1::VERDICT_NEW_FAILURE ||
         result.verdict() == v1::VERDICT_SLOWER;
}

std::string CommandToBisect(const v1::Job& job, const v1::Result& result) {
  return CommandFor("bisect", job, DecidingAttempt(result)) +
         (result.case_().empty() ? "" : " --case " + ShellQuoted(result.case_()));
}

// Of several that match, only those that went wrong are candidates, if any did.
v1::Result CaseToBisect(Client& client, const v1::Job& job, const Arguments& arguments) {
  v1::ListResultsRequest request;
  request.set_job(std::to_string(job.id()));
  *request.mutable_filter() = AttemptsRequestOf(arguments).filter();
  std::vector<v1::Result> results;
  client.ForEachPage(request,
                     [&](const auto& page) { std::ranges::copy(page.results(), std::back_inserter(results)); });
  if (results.empty()) throw NotFound("no result of job {0} matches; `harrow results {0}` lists them", job.id());

  if (arguments.Has("--case")) KeepCase(arguments.Text("--case"), results);
  if (std::ranges::any_of(results, IsProblem)) std::erase_if(results, std::not_fn(IsProblem));
  if (results.size() == 1) return results.front();
  Names choices;
  for (const v1::Result& result : results) choices.push_back(CommandToBisect(job, result));
  ThrowAmbiguous("cases", choices);
}

const v1::Run& RunOfCase(const Target& target) {
  return *std::ranges::find(target.job.runs(), target.original.run(), &v1::Run::id);
}

std::string BlamedMetric(const v1::Result& result) {
  if (const std::optional<std::string> metric = harrow::bisect::RegressedMetric(result)) return *metric;
  throw InvalidInput("{} passed, and is {} by a metric; say which with --metric: {}", Subject(result),
                     Word(result.verdict()), absl::StrJoin(KeysOf(Sorted(result.metrics())), ", "));
}

void ChooseMetric(const Arguments& arguments, Target& target) {
  const v1::Result& original = target.original;
  if (arguments.Has("--metric")) {
    target.metric = arguments.Text("--metric");
    if (original.metrics().empty()) {
      throw InvalidInput("{} has no metrics in job {}; leave out --metric, or name a job in which it was measured",
                         Subject(original), target.job.id());
    }
    if (!original.metrics().contains(target.metric)) {
      throw InvalidInput("{}", UnknownName("metric", target.metric, KeysOf(Sorted(original.metrics()))));
    }
  } else if (original.outcome() == v1::OUTCOME_PASS && IsProblem(original) && !original.metrics().empty()) {
    target.metric = BlamedMetric(original);
  }
  const auto& suite = *std::ranges::find(RunOfCase(target).suites(), original.suite(), &v1::Run::Suite::name);
  const auto declared = suite.lower_is_better().find(target.metric);
  if (declared != suite.lower_is_better().end()) target.lower_is_better = declared->second;
  if (!arguments.Has("--higher-is-better")) return;
  if (target.metric.empty()) throw InvalidInput("--higher-is-better goes with --metric; add that");
  target.lower_is_better = false;
}

bool CanTake(const v1::Agent& agent, const v1::Device& device, const v1::Run& run) {
  return device.arch() == run.arch() && HasFacts(FactsOf(agent.name(), Sorted(agent.labels()), device), run.runner());
}

}  // namespace

Target TargetOf(Client& client, const Arguments& arguments) {
  Target target;
  target.param = arguments.Text("--param");
  if (target.param.empty()) {
    throw InvalidInput(
        "say which param takes the values, as in --param pytorch; or give only JOB, to bisect all of it");
  }
  target.values = ValuesOf(arguments);
  target.counts_any_failure = arguments.Has("--any-failure");
  target.job = client.GetJob(arguments.Text("JOB"));
  if (!IsFinal(target.job.state())) {
    throw FailedPrecondition("job {0} is still {1}; run `harrow wait {0}` or `harrow cancel {0}` first",
                             target.job.id(), Word(target.job.state()));
  }
  target.original = CaseToBisect(client, target.job, arguments);
  ChooseMetric(arguments, target);
  return target;
}

size_t FreeDevices(Client& client, const Target& target) {
  size_t free = 0;
  client.ForEachPage(v1::ListAgentsRequest(), [&](const v1::ListAgentsResponse& page) {
    for (const v1::Agent& agent : page.agents()) {
      if (agent.state() != v1::AGENT_STATE_ONLINE) continue;
      free += std::ranges::count_if(agent.devices(), [&](const v1::Agent::DeviceStatus& status) {
        return status.state() == v1::DEVICE_STATE_IDLE && CanTake(agent, status.device(), RunOfCase(target));
      });
    }
  });
  return free;
}

}  // namespace harrow::cli::bisect
