#include "agent/execution/report.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <optional>

#include "common/base/sizes.h"
#include "common/base/times.h"
#include "common/formats/statuses.h"
#include "common/model/words.h"

namespace harrow::agent {
namespace {

constexpr int kTryAgainExitCode = 75;  // EX_TEMPFAIL
constexpr int kShellSignalBase = 128;

struct ProcessOutcome {
  v1::Outcome outcome;
  std::string message;
};

std::string SignalName(int signal) {
  const char* name = sigabbrev_np(signal);
  return name == nullptr ? fmt::format("signal {}", signal) : fmt::format("SIG{}", name);
}

// A shell script reports the death of its child as 128 plus the signal.
bool IsCrashOfChild(int exit_code) {
  static constexpr std::array kFatal = {SIGILL, SIGABRT, SIGBUS, SIGFPE, SIGKILL, SIGSEGV};
  return std::ranges::find(kFatal, exit_code - kShellSignalBase) != kFatal.end();
}

// What the process's end adds to the rows, if anything.
std::optional<ProcessOutcome> OutcomeOfProcess(const ProcessResult& result) {
  const auto& [cause, code, elapsed] = result.exit;
  const std::string last_line = result.last_line.empty() ? "" : ": " + result.last_line;
  if (cause == Exit::Cause::kTimedOut) {
    return {{v1::OUTCOME_TIMEOUT, "timed out after " + HumanDuration(result.limits.timeout)}};
  }
  if (cause == Exit::Cause::kFellSilent) {
    return {{v1::OUTCOME_TIMEOUT, fmt::format("printed nothing for {} (no_output_timeout)",
                                              HumanDuration(result.limits.no_output_timeout))}};
  }
  if (cause == Exit::Cause::kOverMemory) {
    return {{v1::OUTCOME_CRASH, fmt::format("killed for using more than {} of memory (memory_limit)",
                                            HumanSize(result.limits.memory_bytes))}};
  }
  if (cause == Exit::Cause::kOverShare) {
    return {{v1::OUTCOME_CRASH, "killed for using the most memory when the agent's container had nearly none left"}};
  }
  if (cause == Exit::Cause::kSignalled) return {{v1::OUTCOME_CRASH, "killed by " + SignalName(code) + last_line}};
  if (IsCrashOfChild(code)) {
    return {
        {v1::OUTCOME_CRASH, fmt::format("exit code {} ({}){}", code, SignalName(code - kShellSignalBase), last_line)}};
  }
  if (code != 0) {
    const bool has_failures = std::ranges::any_of(result.rows, IsFailure, &v1::Case::outcome);
    // A model that is one case has nothing left to stop short of.
    const bool is_one_case =
        result.rows.size() == 1 && result.rows.front().name().empty() && result.rows.front().model().empty();
    if (has_failures && (result.is_failure_code || is_one_case)) return std::nullopt;
    // Nothing says what the other cases would have done, so no expectation may excuse it.
    const bool was_cut_short =
        has_failures || std::ranges::count(result.rows, results::kInterrupted, &v1::Case::status) > 0;
    return {{was_cut_short ? v1::OUTCOME_ERROR : v1::OUTCOME_FAIL,
             fmt::format("{}exit code {}{}", was_cut_short ? "stopped early with " : "", code, last_line)}};
  }
  if (!result.unreadable.empty()) return {{v1::OUTCOME_ERROR, result.unreadable}};
  if (!result.expects_rows) return {{v1::OUTCOME_PASS, ""}};
  if (result.rows.empty()) return {{v1::OUTCOME_ERROR, "exit code 0, but HARROW_RESULTS has no row for the model"}};
  return std::nullopt;
}

// That outcome belongs to the unnamed case, which stands for the model as a whole. Its status and metrics are kept.
void AddProcessOutcome(const ProcessOutcome& process, results::Cases& rows) {
  const auto found =
      std::ranges::find_if(rows, [](const v1::Case& row) { return row.name().empty() && row.model().empty(); });
  v1::Case& whole = found == rows.end() ? rows.emplace_back() : *found;
  if (IsWorse(whole.outcome(), process.outcome)) return;
  whole.set_outcome(process.outcome);
  whole.set_message(whole.message().empty() ? process.message : process.message + "; " + whole.message());
}

}  // namespace

v1::Report MakeReport(ProcessResult result) {
  const Exit& exit = result.exit;
  v1::Report report;
  if (exit.cause == Exit::Cause::kStopped) {
    report = TransientError("the agent was stopped while the attempt ran");
  } else if (exit.cause == Exit::Cause::kCrowdedOut) {
    report = TransientError("ended to make room, when others had left the agent's container nearly no memory");
  } else if (exit.cause == Exit::Cause::kExited && exit.code == kTryAgainExitCode) {
    report = TransientError("exit code 75 (try again)" + (result.last_line.empty() ? "" : ": " + result.last_line));
    report.set_asked_to_try_again(true);
  } else {
    if (const std::optional<ProcessOutcome> process = OutcomeOfProcess(result)) {
      AddProcessOutcome(*process, result.rows);
    }
    const v1::Case& worst = *std::ranges::min_element(result.rows, IsWorse, &v1::Case::outcome);
    report.set_outcome(worst.outcome());
    report.set_message(worst.message());
    for (v1::Case& row : result.rows) *report.add_cases() = std::move(row);
  }
  // Rounded up, because no time at all means that nothing was measured.
  report.set_seconds(absl::ToDoubleMilliseconds(absl::Ceil(exit.elapsed, absl::Milliseconds(1))) / 1000);
  return report;
}

v1::Report PlainReport(v1::Outcome outcome, const std::string& message) {
  v1::Report report;
  report.set_outcome(outcome);
  report.set_message(message);
  v1::Case& whole = *report.add_cases();
  whole.set_outcome(outcome);
  whole.set_message(message);
  return report;
}

v1::Report TransientError(const std::string& message) {
  v1::Report report;
  report.set_outcome(v1::OUTCOME_ERROR);
  report.set_transient(true);
  report.set_message(message);
  return report;
}

}  // namespace harrow::agent
