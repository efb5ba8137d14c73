#include "cli/commands/jobs/job_request.h"

#include <absl/strings/numbers.h>

#include <nlohmann/json.hpp>

#include "cli/arguments/filters.h"
#include "cli/commands/expect/baseline_files.h"
#include "common/base/text.h"
#include "common/base/user_file.h"
#include "common/model/job_file.h"
#include "common/model/suite_folder.h"

namespace harrow::cli {
namespace {

Options OneRunOptions() {
  return {Repeated("--suite", "SUITE", "Without a file: a stored suite, or a ./folder"),
          Repeated("--matrix", "AXIS=VALUES", "Without a file: values of an axis, or all"),
          Repeated("--list", "NAME", "Without a file: the lists to run [all]"),
          Repeated("--model", "NAME", "Without a file: the models to run"),
          Repeated("--runner", "FACT=VALUES", "Without a file: which devices may run it"),
          Optional("--retries", "N", "Without a file: reruns of a failure [1]"),
          Optional("--gate", "GATE", "Without a file: expected (the default), baseline, strict or none"),
          Optional("--baseline", "JOB", "Without a file: the job to compare with [the last that passed]"),
          Repeated("--expect", "FILE", "Without a file: a baseline CSV, or a folder of them, for this job alone"),
          Optional("--max-failures", "N", "Without a file: stop after so many new failures"),
          Optional("--name", "NAME", "Without a file: the job's name")};
}

std::string OneRunJobFile(const Arguments& arguments) {
  const nlohmann::json run = {{"suite", arguments.List("--suite")},  {"matrix", ParseChoices(arguments, "--matrix")},
                              {"list", arguments.List("--list")},    {"runner", ParseChoices(arguments, "--runner")},
                              {"models", arguments.List("--model")}, {"retries", arguments.Text("--retries")},
                              {"gate", arguments.Text("--gate")},    {"baseline", arguments.Text("--baseline")},
                              {"expect", arguments.All("--expect")}};
  nlohmann::json job = {{"name", arguments.Text("--name")}, {"runs", nlohmann::json::array({run})}};
  // Only if it is given, since a request is known again by its text.
  if (arguments.Has("--max-failures")) job["max_failures"] = arguments.Text("--max-failures");
  return job.dump();
}

void AttachBaselines(v1::SubmitJobRequest& request, const std::string& written, const fs::path& path) {
  auto& files = *request.mutable_files();
  if (!fs::is_directory(path)) {
    files[written] = ReadBaselineFile(path);
    return;
  }
  for (const fs::path& file : BaselineFilesIn(path)) {
    files[written + '/' + file.filename().string()] = ReadBaselineFile(file);
  }
}

void AttachFiles(v1::SubmitJobRequest& request) {
  const fs::path base = fs::path(request.file_name()).parent_path();
  for (const RunFile& run : ParseJobFile(request.job_file(), request.file_name(), Sorted(request.params())).runs) {
    for (const Yaml& suite : run.suites) {
      if (!IsFolderReference(suite.Text())) continue;
      (*request.mutable_folders())[suite.Text()] = suite.Blame([&] { return ReadSuiteFolder(base / suite.Text()); });
    }
    for (const Yaml& expect : run.expect) {
      expect.Blame([&] { AttachBaselines(request, expect.Text(), base / expect.Text()); });
    }
  }
}

}  // namespace

Options JobOptions() {
  return Options{Optional("FILE", "", "A job file, YAML or JSON"), Repeated("--set", "PARAM=VALUE", "Override a param"),
                 Optional("--priority", "N", "Higher goes first [the file's, or 0]"),
                 Flag("--queue-anyway", "Wait for an agent, if none that is known fits")} +
         OneRunOptions();
}

v1::SubmitJobRequest JobRequestOf(const Arguments& arguments) {
  v1::SubmitJobRequest request;
  if (arguments.Has("FILE")) {
    const std::string path = arguments.Text("FILE");
    for (const Option& option : OneRunOptions()) {
      if (arguments.Has(option.name)) {
        throw InvalidInput("{} is for a job without a file; edit {}, or use --set", option.name, path);
      }
    }
    if (fs::is_directory(path)) {
      throw InvalidInput("{} is a folder; to run the suite in it, use --suite {}", path,
                         (fs::path(".") / path).string());
    }
    request.set_file_name(path);
    request.set_job_file(DecodeUserFile(ReadFile(path, size_t{16} << 20), path));
  } else if (arguments.Has("--suite")) {
    request.set_job_file(OneRunJobFile(arguments));
  } else {
    throw InvalidInput("give a job file, or --suite SUITE; see `harrow submit --help`");
  }
  const Values params = ParseAssignments(arguments.All("--set"), "--set");
  request.mutable_params()->insert(params.begin(), params.end());
  request.set_queue_anyway(arguments.Has("--queue-anyway"));
  if (int priority = 0; absl::SimpleAtoi(arguments.Text("--priority"), &priority)) {
    request.set_priority(priority);
  } else if (arguments.Has("--priority")) {
    throw InvalidInput("--priority takes a whole number, not {}", Quoted(arguments.Text("--priority")));
  }
  AttachFiles(request);
  return request;
}

}  // namespace harrow::cli
