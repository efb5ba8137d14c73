#include <limits>

#include "cli/arguments/dates.h"
#include "cli/client/client.h"
#include "cli/client/credentials.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/error.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::cli {
namespace {

ExitCode ListAudit(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  Listing listing(format, RecordOf(v1::AuditEntry()), {"TIME", "ACTOR", "ACTION", "SUBJECT", "DETAIL"});
  v1::ListAuditEntriesRequest request;
  request.set_actor(arguments.Text("--actor"));
  if (arguments.Has("--since")) *request.mutable_since() = ToProto(ParsePast(arguments.Text("--since"), "--since"));
  uint32_t left = arguments.Number("--limit", format == Format::kTable ? 100 : 0);
  if (left == 0) left = std::numeric_limits<uint32_t>::max();
  Client client;
  do {
    request.set_page_size(left);
    const v1::ListAuditEntriesResponse page = client.Call(request);
    for (const v1::AuditEntry& entry : page.entries()) {
      listing.Add(RecordOf(entry),
                  {LocalTime(entry.time()), entry.actor(), entry.action(), entry.subject(), entry.detail()});
    }
    left -= page.entries_size();
    request.set_page_token(page.next_page_token());
  } while (left > 0 && !request.page_token().empty());
  listing.Finish("No entries match.");
  if (!request.page_token().empty() && !arguments.Has("--limit")) {
    Note("There are older entries; --limit 0 lists them all.");
  }
  return ExitCode::kSuccess;
}

// A relative path means something only if the coordinator is on this machine. Another one refuses it.
fs::path PathForCoordinator(const fs::path& path) {
  const std::optional<Token> token = ConfiguredToken();
  const bool is_here = !token || Address::Parse(token->address).IsLoopback();
  return is_here && !path.empty() ? fs::absolute(path) : path;
}

ExitCode BackUp(const Arguments& arguments) {
  v1::CreateBackupRequest request;
  const std::string directory = PathForCoordinator(arguments.Text("DIR"));
  if (ValidUtf8(directory) != directory) throw InvalidInput("{} is not UTF-8; name another folder", Quoted(directory));
  request.set_directory(directory);
  const v1::CreateBackupResponse backup = Client().Call(request);
  Out().PrintLine(backup.directory());
  Note(fmt::format("Wrote {} on the coordinator's host. It holds the farm's key and secrets, so keep it private.",
                   HumanSize(backup.bytes())));
  return ExitCode::kSuccess;
}

ExitCode CheckIntegrity(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  const v1::CheckIntegrityResponse findings = Client().Call(v1::CheckIntegrityRequest());
  if (format == Format::kTable) {
    for (const std::string& problem : findings.problems()) Out().PrintLine(Printable(problem));
  } else {
    PrintRecord(RecordOf(findings), format);
  }
  const std::string checked =
      fmt::format("Checked {} and {}", Count(findings.jobs(), "job"), Count(findings.blobs(), "blob"));
  if (findings.problems().empty()) {
    Note(checked + ": all is well.");
    return ExitCode::kSuccess;
  }
  Note(fmt::format("{}: {}. Copy a blob back from a backup; for a damaged database, restore the whole backup.", checked,
                   Count(findings.problems_size(), "problem")));
  return ExitCode::kJobFailed;
}

}  // namespace

Commands MaintenanceCommands() {
  return {{"audit",
           "List who changed what, newest first",
           "harrow audit --actor nightly --since 7d",
           {Optional("--actor", "NAME", "Only this token's changes, or with `coordinator` the farm's own"),
            Optional("--since", "WHEN", "A date, or a duration such as 7d"),
            Optional("--limit", "N", "At most this many; 0 for all [100 in a table, otherwise all]"), FormatOption()},
           ListAudit},
          {"backup",
           "Copy the coordinator's data while it runs, and print where to",
           "harrow backup /mnt/backups/before-upgrade",
           {Optional("DIR", "", "A new folder on the coordinator's host [one in its --backup-dir]")},
           BackUp},
          {"check",
           "Check the coordinator's database and blobs; exit 1 on damage",
           "harrow check",
           {FormatOption()},
           CheckIntegrity}};
}

}  // namespace harrow::cli
