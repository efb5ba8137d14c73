#include <fmt/core.h>

#include "cli/arguments/dates.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/times.h"

namespace harrow::cli {
namespace {

using UsageShares = google::protobuf::RepeatedPtrField<v1::UsageShare>;

std::string InHours(double seconds) { return fmt::format("{:.2f}", seconds / 3600); }

void PrintShares(const std::string& heading, const UsageShares& shares, bool has_idle_time) {
  Names header = {heading, "CARD-HOURS", "JOBS", "WAITED", "LONGEST WAIT"};
  if (has_idle_time) header.emplace_back("IDLE HOURS");
  Table table(Out(), header);
  for (const v1::UsageShare& share : shares) {
    Names cells = {share.name(), InHours(share.card_seconds()), std::to_string(share.jobs()),
                   HumanDuration(absl::Seconds(share.waiting_seconds())),
                   HumanDuration(absl::Seconds(share.longest_wait_seconds()))};
    if (has_idle_time) cells.push_back(InHours(share.idle_seconds()));
    table.Add(cells);
  }
  table.FinishAsParagraph();
}

ExitCode ShowUsage(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  v1::GetUsageRequest request;
  if (arguments.Has("--since")) *request.mutable_since() = ToProto(ParsePast(arguments.Text("--since"), "--since"));
  if (arguments.Has("--until")) *request.mutable_until() = ToProto(ParsePast(arguments.Text("--until"), "--until"));
  const v1::GetUsageResponse usage = Client().Call(request);
  if (format == Format::kTable) {
    Out().PrintLine(fmt::format("From {} to {}", LocalTime(usage.since()), LocalTime(usage.until())));
    PrintShares("CARD MODEL", usage.by_card_model(), true);
    PrintShares("TOKEN", usage.by_token(), false);
    PrintShares("JOB NAME", usage.by_job_name(), false);
    return ExitCode::kSuccess;
  }
  Listing listing(format, RecordOf("", v1::UsageShare()), {});
  for (const v1::UsageShare& share : usage.by_card_model()) listing.Add(RecordOf("card_model", share), {});
  for (const v1::UsageShare& share : usage.by_token()) listing.Add(RecordOf("token", share), {});
  for (const v1::UsageShare& share : usage.by_job_name()) listing.Add(RecordOf("job_name", share), {});
  listing.Finish("");
  return ExitCode::kSuccess;
}

}  // namespace

Commands UsageCommands() {
  return {{"usage",
           "Add up card-hours, idle time and waiting, by card model, token and job name",
           "harrow usage --since 30d",
           {Optional("--since", "WHEN", "A date, or a time ago such as 30d [7d before the end]"),
            Optional("--until", "WHEN", "The same for the end [now]"), FormatOption()},
           ShowUsage}};
}

}  // namespace harrow::cli
