#include <fmt/core.h>

#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/client/download.h"
#include "cli/commands/commands.h"
#include "cli/output/descriptions.h"
#include "cli/output/job_records.h"
#include "cli/output/listing.h"
#include "common/base/error.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

// RUN/SUITE/VARIANT/MODEL/attempt-N/PATH, or RUN/SUITE/.prepare/AGENT/attempt-N/PATH.
fs::path DownloadPath(const v1::Attempt& attempt, const v1::Artifact& artifact) {
  const fs::path task =
      IsAboutSuite(attempt.kind())
          ? fs::path('.' + Word(attempt.kind())) / PathComponent(attempt.agent())
          : fs::path(PathComponent(FormatVariant(Sorted(attempt.variant())))) / PathComponent(attempt.model());
  return fs::path(PathComponent(attempt.run())) / PathComponent(attempt.suite()) / task /
         fmt::format("attempt-{}", attempt.number()) / ContainedPathOf(artifact);
}

ExitCode Artifacts(const Arguments& arguments) {
  Listing listing(FormatOf(arguments), RecordOf(v1::Attempt(), v1::Artifact()),
                  {"RUN", "FROM", "ATTEMPT", "BYTES", "PATH"});
  v1::ListAttemptsRequest request = AttemptsRequestOf(arguments);
  Client client;
  request.set_job(std::to_string(client.GetJob(request.job()).id()));
  client.EnableRetries();
  size_t removed = 0;
  for (const v1::Attempt& attempt : AllAttempts(client, request)) {
    for (const v1::Artifact& artifact : attempt.artifacts()) {
      if (artifact.digest().empty()) {
        ++removed;
        continue;
      }
      fs::path shown = artifact.path();
      if (artifact.withheld()) {
        Note(fmt::format("{} of {} holds a secret, so it is withheld.", Quoted(artifact.path()),
                         Printable(Subject(attempt))));
      } else if (arguments.Has("--output")) {
        shown = arguments.Text("--output") / DownloadPath(attempt, artifact);
        DownloadArtifact(client, artifact, shown);
      }
      listing.Add(RecordOf(attempt, artifact), {attempt.run(), Subject(attempt), std::to_string(attempt.number()),
                                                std::to_string(artifact.size()), shown.string()});
    }
  }
  // A job's artifacts go together.
  if (removed > 0) {
    throw NotFound(
        "job {0} had {1}, removed for being older than the coordinator's --keep-artifacts; `harrow rerun {0}` makes "
        "them again",
        request.job(), Count(removed, "such artifact"));
  }
  listing.Finish("No artifacts match. A suite keeps the files that its `artifacts` patterns name.");
  return ExitCode::kSuccess;
}

}  // namespace

Commands ArtifactCommands() {
  return {{"artifacts", "List or download the files that a job's attempts kept",
           "harrow artifacts last resnet18 --output debug/",
           Options{JobArgument(), Optional("MODEL", "", "Only this model"),
                   Optional("-o,--output", "DIR", "Download them into this folder"), FormatOption()} +
               FilterOptions(),
           Artifacts}};
}

}  // namespace harrow::cli
