#include <absl/time/clock.h>

#include <algorithm>

#include "cli/filters.h"
#include "cli/output/phrases.h"
#include "common/error.h"
#include "common/text.h"
#include "common/variant.h"
#include "common/words.h"

namespace harrow::cli {
namespace {

constexpr absl::Duration kPollInterval = absl::Milliseconds(200);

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

[[noreturn]] void RefuseAmbiguity(const v1::Job& job, const std::vector<Series>& choices) {
  constexpr size_t kMaxListed = 30;
  std::string message = fmt::format("{} logs match; choose one:", choices.size());
  for (size_t i = 0; i < std::min(choices.size(), kMaxListed); ++i) {
    v1::Attempt choice = choices[i].back();
    choice.clear_number();
    message += "\n  " + LogCommand(job, choice);
  }
  throw InvalidInput("{}{}", message, choices.size() > kMaxListed ? "\n  ..." : "");
}

// Once a task has its result, the attempt that decided it; until then, the latest.
v1::Attempt DefaultAttempt(Client& client, const v1::ListAttemptsRequest& request, const Series& series) {
  if (series.size() == 1 || request.kind() == v1::ATTEMPT_KIND_PREPARE) return series.back();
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

v1::Attempt FindAttempt(Client& client, const Arguments& arguments) {
  v1::ListAttemptsRequest request = AttemptsRequestOf(arguments);
  request.set_kind(arguments.Has("--prepare") ? v1::ATTEMPT_KIND_PREPARE : v1::ATTEMPT_KIND_TASK);
  if (arguments.Has("--prepare")) {
    request.mutable_filter()->clear_models();
    request.mutable_filter()->clear_variant();
  }
  const uint32_t number = arguments.Number("--attempt", 0);
  for (bool has_waited = false; true; has_waited = true) {
    const v1::Job job = client.GetJob(request.job());
    request.set_job(std::to_string(job.id()));
    if (arguments.Has("--follow")) client.RideOutOutages();
    const std::vector<Series> choices = GroupIntoSeries(AllAttempts(client, request));
    if (choices.size() > 1) RefuseAmbiguity(job, choices);
    if (!choices.empty()) {
      if (!arguments.Has("--attempt")) return DefaultAttempt(client, request, choices[0]);
      const auto found = std::ranges::find(choices[0], number, &v1::Attempt::number);
      if (found != choices[0].end()) return *found;
    }
    if (arguments.Has("--follow") && !IsFinal(job.state())) {
      if (!has_waited) Note("Waiting for it to start.");
      absl::SleepFor(kPollInterval);
    } else if (!choices.empty()) {
      throw NotFound("there is no attempt {}; the last is {}", number, choices[0].back().number());
    } else if (IsFinal(job.state())) {
      throw NotFound("nothing that matches ran in job {0}; `harrow attempts {0}` lists what did", job.id());
    } else {
      throw NotFound("nothing that matches has started in job {} yet; add -f to wait for it", job.id());
    }
  }
}

// Keeps colours. Any other escape sequence could rewrite the reader's screen or clipboard, so it is shown instead.
std::string SafeForTerminal(std::string_view data) {
  std::string safe;
  for (size_t i = 0; i < data.size(); ++i) {
    const size_t end =
        data.substr(i).starts_with("\x1B[") ? data.find_first_not_of("0123456789;", i + 2) : std::string_view::npos;
    const bool is_colour = end != std::string_view::npos && data[end] == 'm';
    const bool is_control = static_cast<unsigned char>(data[i]) < ' ' &&
                            std::string_view("\n\r\t\b").find(data[i]) == std::string_view::npos;
    safe += is_control && !is_colour ? std::string{'^', static_cast<char>(data[i] + '@')} : std::string(1, data[i]);
  }
  return safe;
}

ExitCode Logs(const Arguments& arguments) {
  Client client;
  v1::ReadLogRequest request;
  request.set_attempt_id(FindAttempt(client, arguments).id());
  while (true) {
    const v1::ReadLogResponse chunk = client.Call(request);
    Out().Print(Out().IsTerminal() ? SafeForTerminal(chunk.data()) : chunk.data());
    Out().Flush();
    request.set_offset(request.offset() + chunk.data().size());
    if (chunk.complete()) break;
    if (!chunk.data().empty()) continue;
    if (!arguments.Has("--follow")) {
      Note("The attempt is still running; add -f to follow it.");
      break;
    }
    absl::SleepFor(kPollInterval);
  }
  if (request.offset() == 0 && Out().IsTerminal()) Note("The attempt printed nothing.");
  return ExitCode::kSuccess;
}

}  // namespace

Commands LogCommands() {
  return {
      {"logs", "Print what a model's attempt printed",
       "harrow logs last resnet18 --variant dtype=bfloat16\n  harrow logs last --prepare -f",
       Options{JobArgument(), ModelArgument(), Flag("-f,--follow", "Wait for the attempt, and follow it to its end"),
               Optional("--attempt", "N", "Which attempt, from 1 [the one that decided the result]"),
               Flag("--prepare", "The log of the suite's prepare step")} +
           FilterOptions(),
       Logs}};
}

}  // namespace harrow::cli
