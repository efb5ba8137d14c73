#include "cli/client/credentials.h"
#include "cli/client/local_farm.h"
#include "cli/commands/commands.h"
#include "cli/output/terminal.h"
#include "common/base/error.h"

namespace harrow::cli {
namespace {

ExitCode Up(const Arguments& arguments) {
  Names agent_options;
  if (arguments.Has("--cpu-slots")) agent_options = {"--cpu-slots", std::to_string(arguments.Number("--cpu-slots", 1))};
  if (arguments.Has("--cards")) agent_options.push_back("--cards=" + arguments.Text("--cards"));
  for (const std::string& label : arguments.All("--label")) agent_options.push_back("--label=" + label);
  const uint32_t port = arguments.Number("--port", 0);
  if (port > UINT16_MAX) throw InvalidInput("--port is at most {}", UINT16_MAX);
  if (!StartLocalFarm(agent_options, port)) {
    Note(agent_options.empty() && port == 0
             ? "The local farm is up."
             : "The local farm is already up; to change its options, run `harrow down` first.");
  }
  if (const auto token = ConfiguredToken(); token && token->address != LocalToken().value_or(Token()).address) {
    Note("Commands still go to " + token->address +
         "; to use the local farm, unset HARROW_TOKEN and run `harrow logout`.");
  }
  return ExitCode::kSuccess;
}

ExitCode Down(const Arguments& /*arguments*/) {
  Note(StopLocalFarm() ? "The local farm is down. Its jobs and results are kept for the next `harrow up`."
                       : "The local farm was not running.");
  return ExitCode::kSuccess;
}

}  // namespace

Commands LocalCommands() {
  return {{"up",
           "Start a farm on this machine",
           "harrow up --cpu-slots 4",
           {Optional("--cpu-slots", "N", "How many tasks may run on the CPUs at once [1]"),
            Optional("--cards", "0,2", "Use only these cards, or `none`"),
            Optional("--port", "N", "Where its coordinator listens, on 127.0.0.1 [the last one, or 7411]"),
            Repeated("--label", "K=V", "A label for its agent")},
           Up},
          {"down", "Stop the farm on this machine", "harrow down", {}, Down}};
}

}  // namespace harrow::cli
