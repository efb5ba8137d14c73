#include <absl/time/clock.h>
#include <fmt/core.h>

#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/commands/results/attempt_choice.h"
#include "cli/output/terminal.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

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

// Keeps the parts of a log that its suite has marked as one case's.
class CaseOutput {
 public:
  explicit CaseOutput(const v1::Result& result)
      : start_(fmt::format("[harrow: case {}::{}]", result.model(), result.case_())) {}

  // Takes the log in pieces of any length.
  std::string Filter(std::string_view data) {
    std::string kept;
    for (const char c : data) {
      line_ += c;
      if (c != '\n') continue;
      const std::string_view line = std::string_view(line_).substr(0, line_.size() - 1);
      is_inside_ = is_inside_ && line != "[harrow: end of case]";
      if (is_inside_) kept += line_;
      is_inside_ = is_inside_ || line == start_;
      was_found_ = was_found_ || is_inside_;
      line_.clear();
    }
    return kept;
  }

  bool was_found() const { return was_found_; }

 private:
  std::string start_;
  std::string line_;
  bool is_inside_ = false;
  bool was_found_ = false;
};

// Or a log that was cut short would read as a whole one.
void NoteIfCutShort(Client& client, const v1::Job& job, const v1::Attempt& followed) {
  v1::ListAttemptsRequest request;
  request.set_job(std::to_string(job.id()));
  if (followed.kind() == v1::ATTEMPT_KIND_TASK) request.mutable_filter()->add_models(followed.model());
  request.set_kind(followed.kind());
  for (const v1::Attempt& attempt : AllAttempts(client, request)) {
    if (attempt.id() != followed.id() || !IsMissing(attempt.outcome())) continue;
    Note(fmt::format("Attempt {} ended as {}: {}", attempt.number(), Word(attempt.outcome()),
                     Printable(attempt.message())));
  }
}

ExitCode Logs(const Arguments& arguments) {
  Client client;
  const v1::Job job = client.GetJob(arguments.Text("JOB"));
  const std::optional<v1::Result> of_case = ChooseCase(client, job, arguments);
  const v1::Attempt attempt = ChooseAttempt(client, arguments, of_case, "logs", arguments.Has("--follow"));
  std::optional<CaseOutput> case_output;
  if (of_case) case_output.emplace(*of_case);
  v1::ReadLogRequest request;
  request.set_attempt_id(attempt.id());
  while (true) {
    const v1::ReadLogResponse chunk = client.Call(request);
    const std::string data = case_output ? case_output->Filter(chunk.data()) : chunk.data();
    Out().Print(Out().IsTerminal() ? SafeForTerminal(data) : data);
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
  if (arguments.Has("--follow")) NoteIfCutShort(client, job, attempt);
  if (of_case && case_output && !case_output->was_found()) {
    Note(fmt::format("No part of this log is marked as that case's. Its result is {}{}{}", Word(of_case->outcome()),
                     of_case->message().empty() ? "." : ": ", Printable(of_case->message())));
  } else if (request.offset() == 0 && Out().IsTerminal()) {
    Note("The attempt printed nothing.");
  }
  return ExitCode::kSuccess;
}

}  // namespace

Commands LogCommands() {
  return {
      {"logs", "Print what a model's attempt printed",
       "harrow logs last resnet18 --variant dtype=bfloat16\n  harrow logs last --case test_add\n  harrow logs last "
       "--prepare -f",
       Options{JobArgument(), ModelArgument(), Flag("-f,--follow", "Wait for the attempt, and follow it to its end")} +
           AttemptOptions(),
       Logs}};
}

}  // namespace harrow::cli
