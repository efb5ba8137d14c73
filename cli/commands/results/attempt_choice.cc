#include "cli/commands/results/attempt_choice.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>

#include <algorithm>
#include <span>

#include "cli/arguments/filters.h"
#include "cli/output/descriptions.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/model_list.h"
#include "common/model/short_names.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

// The attempts of one task, or of one host's prepare, oldest first.
using Series = std::vector<v1::Attempt>;

std::vector<Series> GroupIntoSeries(const std::vector<v1::Attempt>& attempts) {
  std::map<Names, Series> groups;
  for (const v1::Attempt& a : attempts) {
    const std::string& who = a.kind() == v1::ATTEMPT_KIND_PREPARE ? a.agent() : a.model();
    groups[{a.run(), a.suite(), who, FormatVariant(Sorted(a.variant()))}].push_back(a);
  }
  std::vector<Series> series;
  series.reserve(groups.size());
  for (auto& [key, group] : groups) series.push_back(std::move(group));
  return series;
}

Names CommandsFor(std::string_view command, const v1::Job& job, const std::vector<Series>& choices) {
  Names commands;
  for (const Series& series : choices) {
    v1::Attempt choice = series.back();
    choice.clear_number();
    commands.push_back(CommandFor(command, job, choice));
  }
  return commands;
}

// Once a task has its result, the attempt that decided it; until then, the latest.
v1::Attempt DefaultAttempt(Client& client, const v1::ListAttemptsRequest& request, const Series& series) {
  if (series.size() == 1 || request.kind() != v1::ATTEMPT_KIND_TASK) return series.back();
  v1::ListResultsRequest results;
  results.set_job(request.job());
  results.set_page_size(1);
  *results.mutable_filter() = request.filter();
  const v1::ListResultsResponse page = client.Call(results);
  const auto decisive =
      std::ranges::find(series, page.results().empty() ? "" : page.results(0).attempt_id(), &v1::Attempt::id);
  const v1::Attempt& chosen = decisive == series.end() ? series.back() : *decisive;
  Note(fmt::format("This is attempt {} of {}; --attempt N shows another.", chosen.number(), series.back().number()));
  return chosen;
}

[[noreturn]] void ThrowNoSuchAttempt(const v1::Job& job, const std::vector<Series>& choices, uint32_t number) {
  if (!choices.empty()) throw NotFound("there is no attempt {}; the last is {}", number, choices[0].back().number());
  if (IsFinal(job.state())) {
    throw NotFound(
        "nothing that matches ran in job {0}; `harrow attempts {0}` lists what did, and --prepare chooses a prepare",
        job.id());
  }
  throw NotFound("nothing that matches has started in job {} yet; -f waits for it, and --prepare shows a prepare",
                 job.id());
}

v1::ListAttemptsRequest RequestForAttempts(const Arguments& arguments, const std::optional<v1::Result>& of_case) {
  v1::ListAttemptsRequest request = AttemptsRequestOf(arguments);
  if (of_case) {
    request.mutable_filter()->clear_models();
    request.mutable_filter()->add_models(of_case->model());
  }
  request.set_kind(arguments.Has("--old-side") ? v1::ATTEMPT_KIND_OLD_SIDE : v1::ATTEMPT_KIND_TASK);
  for (const v1::AttemptKind kind : kKindsAboutSuite) {
    if (!arguments.Has("--" + Word(kind))) continue;
    request.set_kind(kind);
    request.mutable_filter()->clear_models();
    request.mutable_filter()->clear_variant();
  }
  return request;
}

std::optional<uint32_t> AttemptNumber(const Arguments& arguments, const std::optional<v1::Result>& of_case) {
  if (arguments.Has("--attempt")) return arguments.Number("--attempt", 0);
  // A flaky case that passed in the end failed at first, and that is what there is to see.
  if (of_case && of_case->verdict() == v1::VERDICT_FLAKY && !IsFailure(of_case->outcome())) return 1;
  return std::nullopt;
}

}  // namespace

Options AttemptOptions() {
  return Options{Optional("--case", "NAME", "Only this case; the end of its name is enough"),
                 Optional("--attempt", "N", "Which attempt, from 1 [the one that decided the result]"),
                 Flag("--old-side", "An attempt of the older code that it was measured in turns with"),
                 Flag("--resolve", "The suite's step that finds the commit"),
                 Flag("--prepare", "The suite's step that installs what it needs"),
                 Flag("--discover", "The suite's step that lists its models")} +
         FilterOptions();
}

void KeepCase(const std::string& wanted, std::vector<v1::Result>& results) {
  if (std::ranges::count(results, wanted, &v1::Result::case_) > 0) {
    std::erase_if(results, [&](const v1::Result& result) { return result.case_() != wanted; });
    return;
  }
  const auto name_of = [](const v1::Result& result) { return result.model() + "::" + result.case_(); };
  Names names;
  std::ranges::transform(results, std::back_inserter(names), name_of);
  const std::optional<std::string> name = FullName("case", wanted, names);
  if (!name) {
    std::ranges::transform(results, names.begin(), &v1::Result::case_);
    throw NotFound("{}", UnknownName("case", wanted, WithoutRepeats(names)));
  }
  std::erase_if(results, [&](const v1::Result& result) { return name_of(result) != *name; });
}

std::optional<v1::Result> ChooseCase(Client& client, const v1::Job& job, const Arguments& arguments) {
  if (!arguments.Has("--case")) return std::nullopt;
  v1::ListResultsRequest request;
  request.set_job(std::to_string(job.id()));
  *request.mutable_filter() = AttemptsRequestOf(arguments).filter();
  std::vector<v1::Result> results;
  client.ForEachPage(request,
                     [&](const auto& page) { std::ranges::copy(page.results(), std::back_inserter(results)); });
  if (results.empty()) throw NotFound("no result of job {0} matches yet; `harrow results {0}` lists them", job.id());
  KeepCase(arguments.Text("--case"), results);
  Names models;
  for (const v1::Result& result : results) models.push_back(Printable(result.model() + "::" + result.case_()));
  if (models = WithoutRepeats(models); models.size() > 1) ThrowAmbiguous("cases", models);
  return results.front();
}

v1::Attempt ChooseAttempt(Client& client, const Arguments& arguments, const std::optional<v1::Result>& of_case,
                          std::string_view command, bool waits) {
  v1::ListAttemptsRequest request = RequestForAttempts(arguments, of_case);
  const bool is_old_side = arguments.Has("--old-side");
  const std::optional<uint32_t> number = AttemptNumber(arguments, of_case);
  for (bool has_waited = false; true; has_waited = true) {
    const v1::Job job = client.GetJob(request.job());
    request.set_job(std::to_string(job.id()));
    if (job.is_imported()) {
      throw FailedPrecondition("job {0} was imported, so it has only results; see `harrow results {0}`", job.id());
    }
    if (waits) client.EnableRetries();
    std::vector<v1::Attempt> attempts = AllAttempts(client, request);
    std::erase_if(attempts, [&](const v1::Attempt& attempt) { return attempt.is_old_side() != is_old_side; });
    const std::vector<Series> choices = GroupIntoSeries(attempts);
    if (choices.size() > 1) {
      ThrowAmbiguous(command == "logs" ? "logs" : "attempts", CommandsFor(command, job, choices));
    }
    if (!choices.empty()) {
      if (!number) return DefaultAttempt(client, request, choices[0]);
      const auto found = std::ranges::find(choices[0], *number, &v1::Attempt::number);
      if (found != choices[0].end()) return *found;
    }
    if (!waits || IsFinal(job.state())) ThrowNoSuchAttempt(job, choices, number.value_or(0));
    if (!has_waited) Note("Waiting for it to start.");
    absl::SleepFor(kPollInterval);
  }
}

void ThrowAmbiguous(std::string_view plural, const Names& choices) {
  constexpr size_t kMaxListed = 30;
  const auto listed = std::span(choices).first(std::min(choices.size(), kMaxListed));
  throw InvalidInput("{} {} match; choose one:\n  {}{}", choices.size(), plural, absl::StrJoin(listed, "\n  "),
                     choices.size() > kMaxListed ? "\n  ..." : "");
}

}  // namespace harrow::cli
