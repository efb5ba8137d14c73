#include <absl/time/clock.h>

#include <algorithm>

#include "cli/arguments/dates.h"
#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/commands/import/e2eshark_tree.h"
#include "cli/commands/import/import_format.h"
#include "cli/commands/import/inductor_log.h"
#include "cli/commands/import/tasks.h"
#include "cli/output/descriptions.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

// The largest message that the coordinator takes.
constexpr size_t kMaxImportMebibytes = 64;

absl::Time ParseImportDate(const std::string& text) {
  const std::optional<absl::Time> time = ParseDate(text);
  if (absl::Time day; time && absl::ParseTime("%Y-%m-%d", text, &day, nullptr)) {
    // Noon in UTC is the same day almost everywhere, but today's results must not lie ahead of today's jobs.
    const absl::Time noon = day + absl::Hours(12);
    return day <= absl::Now() ? std::min(noon, absl::Now()) : noon;
  }
  if (time) return *time;
  throw InvalidInput("--date takes 2026-03-19, '2026-03-19 09:30' or 2026-03-19T09:30:00Z, not {}", Quoted(text));
}

Values ImportedVariant(const Arguments& arguments) {
  Values variant;
  for (const auto& [axis, values] : ParseChoices(arguments, "--variant")) {
    if (values.size() > 1) {
      throw InvalidInput("--variant gives {} several values; import each on its own", Quoted(axis));
    }
    variant[axis] = values.front();
  }
  return variant;
}

void CheckImportOptions(const Arguments& arguments, const ImportFormat& format) {
  if (format.name != kInductorLog && arguments.Text("--suite").empty()) {
    throw InvalidInput("say whose results these are with --suite NAME; the suite need not be stored");
  }
  if (format.name != kInductorLog && arguments.Has("--freezing")) {
    throw InvalidInput("--freezing is for --from inductor-log; give the mode with --variant");
  }
  const bool names_models =
      format.stored_as != v1::RESULT_FORMAT_HARROW_JSONL && format.stored_as != v1::RESULT_FORMAT_JUNIT_XML;
  if (names_models && arguments.Has("--model")) {
    throw InvalidInput("{} names its own models; leave out --model", format.name);
  }
}

// Reads files that are all of the suite and variant that the options name.
std::vector<ResultFile> ReadImportedFiles(const std::vector<fs::path>& paths, const ImportFormat& format,
                                          const Arguments& arguments) {
  std::vector<ResultFile> files;
  for (const fs::path& path : paths) {
    ResultFile& file = files.emplace_back(ReadResultFile(path, format));
    file.suite = arguments.Text("--suite");
    if (format.stored_as == v1::RESULT_FORMAT_E2ESHARK_JSON) file.list = ShardOf(path);
    for (results::Row& row : file.rows) {
      if (row.model.empty()) row.model = arguments.Text("--model", ValidUtf8(path.stem().string()));
      if (!row.origin.empty() && !file.rows.front().origin.empty() && row.origin != file.rows.front().origin) {
        throw InvalidInput("{} joins the files of several variants; use --from inductor-log", Printable(path.string()));
      }
    }
  }
  return files;
}

void PlaceImportedFiles(const Arguments& arguments, std::vector<ResultFile>& files) {
  const Values variant = ImportedVariant(arguments);
  for (ResultFile& file : files) {
    file.list = arguments.Text("--list", file.list);
    for (const auto& [axis, value] : variant) {
      if (file.variant.emplace(axis, value).second) continue;
      throw InvalidInput("the files' names give the {}, so leave it out of --variant{}", axis,
                         axis == "mode" ? "; --freezing says what plain `inference` did" : "");
    }
  }
}

// All but the tasks.
v1::ImportJobRequest ImportedJobOf(const Arguments& arguments, const ImportFormat& format) {
  v1::ImportJobRequest request;
  request.set_format(format.stored_as);
  request.set_name(arguments.Text("--name"));
  request.set_card_model(arguments.Text("--card-model"));
  request.set_gate(ParseWord<v1::Gate>(arguments.Text("--gate")));
  if (arguments.Has("--date")) *request.mutable_date() = ToProto(ParseImportDate(arguments.Text("--date")));
  const Values params = ParseAssignments(arguments.All("--set"), "--set");
  request.mutable_params()->insert(params.begin(), params.end());
  const Values labels = ParseAssignments(arguments.List("--label"), "--label");
  request.mutable_labels()->insert(labels.begin(), labels.end());
  return request;
}

v1::ImportJobRequest ImportRequestOf(const Arguments& arguments) {
  const ImportFormat& format = ImportFormatNamed(arguments.Text("--from"));
  CheckImportOptions(arguments, format);
  v1::ImportJobRequest request = ImportedJobOf(arguments, format);
  const Keep keep = ParseKeep(arguments.Text("--keep"));
  const std::vector<fs::path> paths = FindResultFiles(arguments.All("FILE"), format);
  std::vector<ResultFile> files;
  if (format.name == kInductorLog) {
    InductorLog log = ReadInductorLog(paths, arguments.Text("--suite"), arguments.Has("--freezing"));
    files = std::move(log.files);
    request.mutable_params()->insert({"device", log.device});
  } else {
    files = ReadImportedFiles(paths, format, arguments);
  }
  PlaceImportedFiles(arguments, files);
  AddTasks(files, keep, request);
  if (const size_t bytes = request.ByteSizeLong(); bytes > kMaxImportMebibytes << 20) {
    throw InvalidInput("these results take {} MiB, and one import holds at most {} MiB; split them into several jobs",
                       (bytes >> 20) + 1, kMaxImportMebibytes);
  }
  return request;
}

ExitCode ImportResults(const Arguments& arguments) {
  const v1::ImportJobRequest request = ImportRequestOf(arguments);
  const v1::ImportJobResponse response = Client().Call(request);
  for (const std::string& warning : response.warnings()) Note("warning: " + warning);
  const v1::Job& job = response.job();
  Out().PrintLine(std::to_string(job.id()));
  Out().Flush();
  const std::string state = job.state() == v1::STATE_PASSED ? "" : fmt::format(" Its state is {}.", Word(job.state()));
  Note(fmt::format("Job {} ({}) has {}: {}.{} See `harrow results {}`.", job.id(), job.name(),
                   Count(job.tasks(), "task"), Counts(job.tally()), state, job.id()));
  return ExitCode::kSuccess;
}

Options ImportOptions() {
  return {
      Repeated("FILE", "", "Result files, or folders of them"),
      Optional("--from", "FORMAT", "harrow-jsonl, junit-xml, dynamo-csv, inductor-log, e2eshark-json or e2eshark-md"),
      Optional("--suite", "NAME", "Whose results they are; for inductor-log, only this suite's"),
      Repeated("--variant", "AXIS=VALUE", "The variant that ran"),
      Optional("--name", "NAME", "The job's name [the suites' names]"),
      Optional("--date", "DATE", "When they were made: 2026-03-19, or with a time [now]"),
      Repeated("--set", "PARAM=VALUE", "A param for `harrow history` to show, such as the commit"),
      Optional("--card-model", "NAME", "The card, as `harrow agents` names it [history on every card]"),
      Repeated("--label", "KEY=VALUE", "What expectations are matched against, such as the driver"),
      Optional("--gate", "GATE", "none (the default), expected or strict"),
      Optional("--list", "NAME", "The models' list [the shard that a path shows]"),
      Optional("--model", "NAME", "For rows that name no model [the file's name without its extension]"),
      Optional("--keep", "WHICH", "Of two results of one model that differ: worst, first or last"),
      Flag("--freezing", "For inductor-log: the plain mode `inference` ran with freezing")};
}

}  // namespace

Commands ImportCommands() {
  return {{"import", "Store results that were made elsewhere as a finished job, and print its id",
           "harrow import --suite e2eshark --from e2eshark-md --variant backend=rocm --date 2026-03-19 reports/rocm\n"
           "  harrow import --from inductor-log --name xpu-e2e --label driver=lts inductor_log",
           ImportOptions(), ImportResults}};
}

}  // namespace harrow::cli
