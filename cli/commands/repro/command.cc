#include <fcntl.h>

#include "cli/arguments/filters.h"
#include "cli/client/client.h"
#include "cli/client/download.h"
#include "cli/commands/commands.h"
#include "cli/commands/repro/script.h"
#include "cli/commands/results/attempt_choice.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/model/suite_folder.h"

namespace harrow::cli {
namespace {

std::vector<v1::Result> ProblemsOf(Client& client, const v1::Job& job, const v1::Attempt& attempt) {
  std::vector<v1::Result> problems;
  if (IsAboutSuite(attempt.kind())) return problems;
  v1::ListResultsRequest request;
  request.set_job(std::to_string(job.id()));
  request.mutable_filter()->add_models(attempt.model());
  client.ForEachPage(request, [&](const v1::ListResultsResponse& page) {
    for (const v1::Result& result : page.results()) {
      const bool is_fine = result.verdict() == v1::VERDICT_OK || result.verdict() == v1::VERDICT_SKIPPED;
      if (result.attempt_id() == attempt.id() && !is_fine) problems.push_back(result);
    }
  });
  return problems;
}

void NarrowToCase(const std::string& name, Reproduction& reproduction) {
  v1::Assignment& assignment = *reproduction.recipe.mutable_assignment();
  if (!reproduction.recipe.selects_cases() || assignment.selections().empty()) {
    Note("This suite cannot run a case by itself, so the script runs all of its model.");
    return;
  }
  assignment.mutable_selections(0)->clear_cases();
  assignment.mutable_selections(0)->add_cases(name);
  std::erase_if(reproduction.problems, [&](const v1::Result& result) { return result.case_() != name; });
  reproduction.fetch_command += " --case " + ShellQuoted(name);
}

// The script comes last, so a folder that has it is whole.
fs::path WriteReproduction(Client& client, const Reproduction& reproduction, const fs::path& folder) {
  UnpackSuiteFolder(reproduction.recipe.suite().SerializeAsString(), folder / kSuiteFolder);
  // This copy is for experiments.
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder / kSuiteFolder)) {
    fs::permissions(entry, fs::perms::owner_write, fs::perm_options::add);
  }
  fs::create_directory(folder / kInputsFolder);
  for (const v1::Artifact& input : reproduction.recipe.assignment().inputs()) {
    if (input.withheld()) {
      Note(fmt::format("The input {} holds a secret, so it is withheld.", Quoted(input.path())));
    } else {
      DownloadArtifact(client, input, folder / kInputsFolder / ContainedPathOf(input));
    }
  }
  fs::path script = folder / "run.sh";
  File::Open(script, O_WRONLY | O_CREAT | O_EXCL, 0777).Write(ScriptOf(reproduction));
  return script;
}

ExitCode Repro(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  const bool writes = arguments.Has("--output");
  const fs::path folder = arguments.Text("--output", ".");
  if (writes && (folder.empty() || (fs::exists(folder) && !(fs::is_directory(folder) && fs::is_empty(folder))))) {
    throw InvalidInput("--output takes a new or empty folder, which {} is not; name another", Quoted(folder.string()));
  }

  Client client;
  Reproduction reproduction;
  const std::optional<v1::Result> of_case = ChooseCase(client, client.GetJob(arguments.Text("JOB")), arguments);
  reproduction.attempt = ChooseAttempt(client, arguments, of_case, "repro", false);
  v1::GetReproductionRequest request;
  request.set_attempt_id(reproduction.attempt.id());
  request.set_with_suite(writes);
  reproduction.recipe = client.Call(request);
  const v1::Job job = client.GetJob(std::to_string(reproduction.recipe.assignment().job_id()));
  reproduction.problems = ProblemsOf(client, job, reproduction.attempt);
  reproduction.fetch_command = CommandFor("repro --output DIR", job, reproduction.attempt);
  if (of_case) NarrowToCase(of_case->case_(), reproduction);

  const fs::path script = writes ? WriteReproduction(client, reproduction, folder) : fs::path();
  if (format != Format::kTable) {
    PrintRecord(RecordOf(reproduction, writes ? fs::absolute(folder) : folder), format);
  } else if (writes) {
    Out().PrintLine(script.string());
  } else {
    Out().Print(ScriptOf(reproduction));
  }
  return ExitCode::kSuccess;
}

}  // namespace

Commands ReproCommands() {
  return {{"repro", "Print a script that runs a model's attempt again by hand",
           "harrow repro last resnet18 --variant dtype=bfloat16\n  harrow repro nightly resnet18 --output debug && "
           "debug/run.sh",
           Options{JobArgument(), ModelArgument(),
                   Optional("-o,--output", "DIR", "Write it into this new folder, with the suite and the inputs"),
                   Optional("--format", "FORMAT", "json or csv, in place of the script")} +
               AttemptOptions(),
           Repro}};
}

}  // namespace harrow::cli
