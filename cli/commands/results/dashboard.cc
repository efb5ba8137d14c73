#include <fmt/core.h>

#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/descriptions.h"

namespace harrow::cli {
namespace {

ExitCode PrintDashboardLink(const Arguments& arguments) {
  Client client;
  const std::string view =
      arguments.Has("JOB") ? fmt::format("/jobs/{}?", client.GetJob(arguments.Text("JOB")).id()) : "";
  v1::OpenDashboardRequest request;
  request.set_may_act(arguments.Has("--act"));
  const v1::OpenDashboardResponse link = client.Call(request);
  Out().PrintLine(fmt::format("{}#{}token={}", link.url(), view, link.secret()));
  Note(fmt::format("Until {}, this link lets whoever has it {}. To share a page, copy the browser's address.",
                   LocalTime(link.expires_at()),
                   request.may_act() ? "act in your name, in the first tab that opens it" : "read the farm"));
  return ExitCode::kSuccess;
}

}  // namespace

Commands DashboardCommands() {
  return {{"dashboard",
           "Print a link that signs a browser in to the dashboard",
           "harrow dashboard last",
           {Optional("JOB", "", "Go straight to this job"),
            Flag("--act", "Let the page rerun, cancel and accept as your token may, for an hour")},
           PrintDashboardLink}};
}

}  // namespace harrow::cli
