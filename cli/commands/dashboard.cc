#include <fmt/core.h>

#include "cli/client.h"
#include "cli/command.h"
#include "cli/output/phrases.h"

namespace harrow::cli {
namespace {

ExitCode PrintDashboardLink(const Arguments& arguments) {
  Client client;
  const std::string view =
      arguments.Has("JOB") ? fmt::format("/jobs/{}?", client.GetJob(arguments.Text("JOB")).id()) : "";
  const v1::OpenDashboardResponse pass = client.Call(v1::OpenDashboardRequest());
  Out().PrintLine(fmt::format("{}#{}token={}", pass.url(), view, pass.secret()));
  Note(
      fmt::format("Until {}, this link lets whoever has it read the farm. To share a page, copy the browser's address.",
                  LocalTime(pass.expires_at())));
  return ExitCode::kSuccess;
}

}  // namespace

Commands DashboardCommands() {
  return {{"dashboard",
           "Print a link that signs a browser in to the dashboard",
           "harrow dashboard last",
           {Optional("JOB", "", "Go straight to this job")},
           PrintDashboardLink}};
}

}  // namespace harrow::cli
