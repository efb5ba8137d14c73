#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/files.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

// How the try ended, and the last line of its output, where programs say what went wrong.
std::string SummaryOfHookCall(const v1::HookCall& call) {
  const std::vector<std::string_view> lines = Split(call.message(), '\n');
  return lines.size() < 2 ? call.message() : fmt::format("{}: {}", lines.front(), Shortened(lines.back(), 300));
}

void PrintHookCalls(const v1::ListHooksResponse& stored) {
  Table table(Out(), {"HOOK", "JOB", "EVENT", "STATE", "TRIES", "LAST", "NEXT", "MESSAGE"});
  for (const v1::HookCall& call : stored.calls()) {
    table.Add({call.hook(), std::to_string(call.job_id()), Word(call.event()), StateOfHookCall(call),
               std::to_string(call.tries()), call.has_last_try_at() ? LocalTime(call.last_try_at()) : "",
               call.has_next_try_at() ? LocalTime(call.next_try_at()) : "", SummaryOfHookCall(call)});
  }
  table.FinishAsParagraph();
  Table passed_over(Out(), {"HOOK", "PASSED OVER", "WHY"});
  for (const v1::PassedOverJob& job : stored.passed_over()) {
    passed_over.Add({job.hook(), fmt::format("job {}", job.job_id()), job.reason()});
  }
  passed_over.FinishAsParagraph();
}

ExitCode AddHook(const Arguments& arguments) {
  v1::SetHookRequest request;
  v1::Hook& hook = *request.mutable_hook();
  hook.set_name(arguments.Text("NAME"));
  hook.set_job_name(arguments.Text("--job-name"));
  for (const std::string& name : arguments.List("--submitter")) hook.add_submitters(name);
  for (const std::string& word : arguments.List("--on")) hook.add_states(ParseWord<v1::State>(word));
  for (const std::string& name : arguments.List("--secret")) hook.add_secrets(name);
  if (arguments.Has("--timeout")) *hook.mutable_timeout() = ToProto(ParseDuration(arguments.Text("--timeout")));
  for (const std::string& word : arguments.All("COMMAND")) hook.add_command(word);
  // It will start in a directory of its own.
  if (!hook.command().empty() && absl::StrContains(hook.command(0), '/')) {
    hook.set_command(0, fs::absolute(hook.command(0)).lexically_normal().string());
  }

  const v1::SetHookResponse response = Client().Call(request);
  for (const std::string& warning : response.warnings()) Note("warning: " + warning);
  Note(fmt::format(
      "Hook {} runs for jobs named {} that come from a schedule{}.", hook.name(), Quoted(hook.job_name()),
      hook.submitters().empty() ? " or an admin" : ", an admin or " + absl::StrJoin(hook.submitters(), " or ")));
  return ExitCode::kSuccess;
}

ExitCode ListHooks(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  Listing listing(format, RecordOf(v1::Hook(), {}),
                  {"HOOK", "FOR", "SUBMITTERS", "ON", "SECRETS", "TIMEOUT", "COMMAND"});
  const v1::ListHooksResponse stored = Client().Call(v1::ListHooksRequest());
  for (const v1::Hook& hook : stored.hooks()) {
    Names command;
    std::ranges::transform(hook.command(), std::back_inserter(command), ShellQuoted);
    listing.Add(RecordOf(hook, stored), {hook.name(), hook.job_name(), absl::StrJoin(hook.submitters(), ","),
                                         absl::StrJoin(StatesOfHook(hook), ","), absl::StrJoin(hook.secrets(), ","),
                                         HumanDuration(FromProto(hook.timeout())), absl::StrJoin(command, " ")});
  }
  listing.Finish("No hooks. Make one with `harrow hook add`.");
  if (format == Format::kTable) PrintHookCalls(stored);
  return ExitCode::kSuccess;
}

ExitCode RemoveHook(const Arguments& arguments) {
  v1::DeleteHookRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Hook {} is removed.", request.name()));
  return ExitCode::kSuccess;
}

}  // namespace

Commands HookCommands() {
  const Option name = Required("NAME", "The hook's name");
  const std::string example =
      "harrow hook add chat --job-name hf-top-1000 --secret WEBHOOK_URL -- deploy/hooks/post-summary";
  const Options options = {
      name,
      {"--job-name", Option::Kind::kRequired, "NAME",
       "It runs for jobs of this name, which may be a glob such as pull-*"},
      Repeated("--submitter", "NAME", "The name of a token whose jobs count, besides those of schedules and admins"),
      Repeated("--on", "STATES", "Any of queued, passed, failed, incomplete and cancelled [passed,failed,incomplete]"),
      Repeated("--secret", "NAME", "A stored secret for its environment"),
      Optional("--timeout", "DURATION", "For one try [10m]"),
      Repeated("COMMAND", "", "After `--`: a program on the coordinator's host, and its arguments")};
  return {{"hook", "Have the coordinator run a command when a job is queued or ends", example},
          {"hook add", "Create or replace a hook", example, options, AddHook},
          {"hook list",
           "List the hooks, their last calls, and the jobs that they passed over",
           "harrow hook list",
           {FormatOption()},
           ListHooks},
          {"hook remove", "Remove a hook, and end its calls", "harrow hook remove chat", {name}, RemoveHook}};
}

}  // namespace harrow::cli
