#include "agent/executor.h"

#include <absl/cleanup/cleanup.h>
#include <sched.h>
#include <unistd.h>

#include <system_error>

#include "agent/execution/artifacts.h"
#include "agent/execution/attempt_log.h"
#include "agent/execution/conclusion.h"
#include "agent/execution/fault_signatures.h"
#include "agent/execution/task_user.h"
#include "common/base/error.h"
#include "common/base/paths.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/suite_folder.h"
#include "common/model/task_command.h"
#include "common/model/words.h"

namespace harrow::agent {
namespace {

// How much later than a task the agent may get a signal that was sent to both.
constexpr absl::Duration kSignalLag = absl::Seconds(1);

// Processes that this thread starts inherit its CPUs. It may still have those of its last device.
void BindThreadTo(const v1::Device& device) {
  cpu_set_t cpus;
  if (sched_getaffinity(getpid(), sizeof(cpus), &cpus) == 0) sched_setaffinity(0, sizeof(cpus), &cpus);
  if (device.cpus().empty()) return;
  CPU_ZERO(&cpus);
  for (const uint32_t cpu : device.cpus()) CPU_SET(cpu, &cpus);
  sched_setaffinity(0, sizeof(cpus), &cpus);
}

Names SecretsOf(const v1::Assignment& assignment) {
  Names secrets;
  for (const auto& [name, value] : assignment.secrets()) secrets.push_back(value);
  return secrets;
}

bool IsOwnProbe(const v1::Assignment& assignment) {
  return assignment.kind() == v1::ATTEMPT_KIND_PROBE && assignment.command().empty();
}

v1::ResultFormat ResultFormatOf(const v1::Assignment& assignment) {
  return IsOwnProbe(assignment) ? v1::RESULT_FORMAT_EXIT_CODE : assignment.results();
}

ProcessLimits LimitsOf(const v1::Assignment& assignment) {
  ProcessLimits limits = {.timeout = FromProto(assignment.timeout()), .memory_bytes = assignment.memory_limit_bytes()};
  if (assignment.has_no_output_timeout()) limits.no_output_timeout = FromProto(assignment.no_output_timeout());
  return limits;
}

class Execution {
 public:
  Execution(const Workshop& workshop, const Commission& commission, const v1::Device& device, ProcessTree& tree)
      : workshop_(workshop),
        settings_(workshop.settings),
        agent_(commission.agent),
        device_(device),
        assignment_(commission.assignment),
        entry_(commission.entry),
        stop_(commission.stop),
        tree_(tree),
        masker_(SecretsOf(assignment_)),
        log_(entry_.log(), masker_, AttemptLog::Limits::Within(settings_.log_limit_bytes)),
        // Neither another user nor a container may write beside the spool's records.
        answers_(settings_.task_user || HasImage() ? entry_.directory() / "answers" : entry_.directory()),
        paths_{.work = entry_.work(),
               .inputs = entry_.inputs(),
               .cache = settings_.cache,
               .results = answers_ / results::FileName(ResultFormatOf(assignment_)),
               .outputs = answers_ / "outputs"} {}

  v1::Report Run() { return assignment_.kind() == v1::ATTEMPT_KIND_PREPARE ? Prepare() : RunTask(); }

 private:
  JobId job() const { return static_cast<JobId>(assignment_.job_id()); }
  bool HasImage() const { return !assignment_.image().empty(); }
  const Account* task_user() const { return settings_.task_user ? &*settings_.task_user : nullptr; }
  std::string EnvironmentItem() const { return "env-" + assignment_.environment(); }

  v1::Report Prepare() {
    v1::Report report = TransientError("the agent was stopped before the attempt began");
    bool was_run = false;
    const Storehouse::Hold item =
        workshop_.storehouse.Obtain(EnvironmentItem(), job(), stop_, [&](const fs::path& folder) {
          was_run = true;
          paths_.environment = folder / "env";
          paths_.versions = answers_ / "versions";
          MakeTaskFolder(paths_.environment);
          report = RunCommand();
          if (report.outcome() != v1::OUTCOME_PASS) return false;
          ReplaceFile(folder / "versions", masker_.Mask(ReadAnswer(paths_.versions).value_or("")),
                      Survives::kProcessCrash);
          return true;
        });
    if (!item) return report;
    if (!was_run) {
      log_.Write(fmt::format("[harrow: reusing the environment in {}]\n", (*item / "env").string()));
      log_.Close();
      report = Conclude({});
      report.set_message("reused");
    }
    const Values versions = ParseNameValueLines(ReadFileIfExists(*item / "versions").value_or(""));
    report.mutable_versions()->insert(versions.begin(), versions.end());
    return report;
  }

  v1::Report RunTask() {
    if (assignment_.environment().empty()) {
      paths_.environment = entry_.environment();
      MakeTaskFolder(paths_.environment);
    } else if (const Storehouse::Hold item = workshop_.storehouse.Find(EnvironmentItem(), job())) {
      paths_.environment = *holds_.emplace_back(item) / "env";
    } else {
      v1::Report report = TransientError("the prepared environment is no longer on this host");
      report.set_environment_missing(true);
      return report;
    }
    return RunCommand();
  }

  void MakeTaskFolder(const fs::path& folder) const {
    fs::create_directory(folder);
    if (settings_.task_user) GiveFolder(folder, *settings_.task_user);
  }

  v1::Report RunCommand() {
    if (settings_.task_user || HasImage()) {
      MakeTaskFolder(paths_.work);
      MakeTaskFolder(answers_);
    }
    if (!IsOwnProbe(assignment_)) FetchSuite();
    FetchInputs();
    Evidence evidence = {.limits = LimitsOf(assignment_),
                         .expects_rows = ResultFormatOf(assignment_) != v1::RESULT_FORMAT_EXIT_CODE};
    evidence.exit = HasImage() ? RunInContainer(evidence.limits) : RunProcess(Command(), task_user(), evidence.limits);
    evidence.last_line = log_.LastLine();
    const Values outputs = ReadAnswers(evidence);

    v1::Report report = Conclude(std::move(evidence));
    if (report.outcome() != v1::OUTCOME_PASS) AddFault(report);
    if (stuck_container_) {
      AddTrouble(report,
                 fmt::format("the container of {} may still run: {}", SubjectOf(assignment_), *stuck_container_));
    }
    report.mutable_outputs()->insert(outputs.begin(), outputs.end());
    const auto& patterns = assignment_.artifact_patterns();
    const auto [artifacts, left_out] = FindArtifacts(paths_.work, {patterns.begin(), patterns.end()});
    report.mutable_artifacts()->Add(artifacts.begin(), artifacts.end());
    if (left_out > 0) {
      log_.Write(fmt::format("[harrow: {} not kept: too many, unreadable, or not named in UTF-8]\n",
                             Count(left_out, "artifact")));
    }
    log_.Close();
    return report;
  }

  void AddFault(v1::Report& report) {
    // A harness may catch the error, and write it only into its results.
    for (const v1::Case& row : report.cases()) {
      if (IsFailure(row.outcome())) faults_.Feed('\n' + row.message());
    }
    if (const std::optional<Fault>& fault = faults_.gravest()) {
      AddTrouble(report, fmt::format("{} met '{}'", SubjectOf(assignment_), fault->signature));
    }
  }

  void AddTrouble(v1::Report& report, const std::string& reason) const {
    v1::DeviceTrouble& trouble = *report.add_troubles();
    trouble.set_device_id(device_.id());
    trouble.set_reason(reason);
  }

  ProcessSpec Command() const {
    ProcessSpec command = TaskCommand(assignment_, agent_, device_, paths_, workshop_.inherited_environment);
    if (IsOwnProbe(assignment_)) {
      if (settings_.probe.empty()) throw FailedPrecondition("it has no --probe");
      command.arguments = {settings_.probe};
    }
    return command;
  }

  void OnOutput(std::string_view output) {
    faults_.Feed(output);
    log_.Write(output);
  }

  Exit RunInContainer(const ProcessLimits& limits) {
    const Container container(settings_.container_engine, assignment_);
    container.FetchImage(stop_);
    Exit exit;
    {
      const absl::Cleanup removal = [&] { stuck_container_ = container.Remove(); };
      const ProcessSpec command = TaskCommand(assignment_, agent_, device_, paths_, {});
      exit = RunProcess(container.Around(command, paths_, device_, task_user()), nullptr, limits);
    }
    if (exit.cause == Exit::Cause::kExited && exit.code == kEngineFailure) {
      const std::string last_words = log_.LastLine();
      log_.Close();
      throw Unavailable("{} could not run the container: {}", settings_.container_engine.program, last_words);
    }
    return exit;
  }

  // A task that dies of the SIGTERM which is on its way to the agent too has not failed.
  Exit Excused(Exit exit) const {
    if (!settings_.is_signalled_with_tasks) return exit;
    const bool is_clean = exit.cause == Exit::Cause::kExited && exit.code == 0;
    if (stop_.Await(is_clean ? absl::ZeroDuration() : kSignalLag)) exit.cause = Exit::Cause::kStopped;
    return exit;
  }

  Exit RunProcess(ProcessSpec command, const Account* account, const ProcessLimits& limits) {
    BindThreadTo(device_);
    try {
      return Excused(Supervise(std::move(command), tree_,
                               {.limits = limits,
                                .grace_period = settings_.grace_period,
                                .demotion = {.account = account, .is_expendable = true},
                                .stop = stop_,
                                .record = [&](const std::string& record) { entry_.RecordTree(record); },
                                .on_output = [&](std::string_view output) { OnOutput(output); }}));
    } catch (const SpawnError& error) {
      // As a shell would have it, so that a missing program fails alike with and without a script around it.
      if (error.code() != std::errc::no_such_file_or_directory && error.code() != std::errc::permission_denied) throw;
      log_.Write(fmt::format("{}\n", error.what()));
      return {.code = 127};
    }
  }

  // Adds the rows to the evidence, and returns the outputs.
  Values ReadAnswers(Evidence& evidence) const {
    const auto read = [&](const char* variable, const auto& action) {
      try {
        action();
      } catch (const std::exception& error) {
        evidence.unreadable = ValidUtf8(masker_.Mask(fmt::format("cannot read {}: {}", variable, error.what())));
      }
    };
    Values outputs;
    read("HARROW_OUTPUTS", [&] { outputs = ReadNameValueFile(paths_.outputs); });
    if (!paths_.versions.empty()) read("HARROW_VERSIONS", [&] { ReadNameValueFile(paths_.versions); });
    read("HARROW_RESULTS", [&] {
      const std::optional<std::string> bytes = evidence.expects_rows ? ReadAnswer(paths_.results) : std::nullopt;
      if (bytes) {
        evidence.rows = results::Read(assignment_.results(), *bytes, assignment_.model(),
                                      [&](auto text) { return masker_.Mask(text); });
      }
    });
    return outputs;
  }

  std::optional<std::string> ReadAnswer(const fs::path& path) const {
    const std::optional<File> file = OpenTaskFile(answers_, path.filename());
    return file ? std::optional(file->ReadToEnd(kMaxFileBytes)) : std::nullopt;
  }

  Values ReadNameValueFile(const fs::path& path) const {
    return ParseNameValueLines(masker_.Mask(ReadAnswer(path).value_or("")));
  }

  const fs::path& Obtain(const std::string& name, const std::function<void(const fs::path&)>& make) {
    const Storehouse::Hold item = workshop_.storehouse.Obtain(name, job(), stop_, [&](const fs::path& folder) {
      make(folder);
      return true;
    });
    if (!item) throw Aborted("the attempt was stopped");
    return *holds_.emplace_back(item);
  }

  void FetchSuite() {
    paths_.suite = Obtain("suite-" + assignment_.suite_version(), [&](const fs::path& folder) {
      const fs::path blob = entry_.directory() / "suite";
      workshop_.fetch(entry_.id(), assignment_.suite_version(), blob, 0600, stop_);
      UnpackSuiteFolder(ReadFile(blob), folder);
    });
  }

  // Each is fetched once, and linked into every attempt that needs it.
  void FetchInputs() {
    fs::create_directory(paths_.inputs);
    for (const v1::Artifact& input : assignment_.inputs()) {
      if (!IsContainedPath(input.path())) throw InvalidInput("the input {} leaves its folder", Quoted(input.path()));
      const fs::path link = paths_.inputs / input.path();
      fs::create_directories(link.parent_path());
      fs::create_hard_link(FetchInput(input), link);
    }
  }

  fs::path FetchInput(const v1::Artifact& input) {
    const std::string name = fmt::format("input-{}{}", input.digest(), input.executable() ? "-x" : "");
    // A task that writes to its input writes to the host's only copy. The file's time gives that away.
    const auto untouched = std::chrono::file_clock::from_sys(std::chrono::sys_seconds(std::chrono::hours(24)));
    const auto fetch = [&](const fs::path& folder) {
      workshop_.fetch(entry_.id(), input.digest(), folder / "content", input.executable() ? 0555 : 0444, stop_);
      fs::last_write_time(folder / "content", untouched);
    };
    if (fs::last_write_time(Obtain(name, fetch) / "content") != untouched) workshop_.storehouse.Discard(name);
    return Obtain(name, fetch) / "content";
  }

  const Workshop& workshop_;
  const Settings& settings_;
  const std::string& agent_;
  const v1::Device& device_;
  const v1::Assignment& assignment_;
  const SpoolEntry& entry_;
  const StopFlag& stop_;
  ProcessTree& tree_;
  Masker masker_;
  AttemptLog log_;
  FaultWatch faults_;
  // Why the container could not be removed.
  std::optional<std::string> stuck_container_;
  fs::path answers_;
  TaskPaths paths_;
  std::vector<Storehouse::Hold> holds_;
};

}  // namespace

std::string SubjectOf(const v1::Assignment& assignment) {
  if (IsOwnProbe(assignment)) return "the probe";
  return assignment.model().empty() ? "the prepare of " + assignment.suite() : assignment.model();
}

v1::Report Execute(const Workshop& workshop, const Commission& commission, const v1::Device& device,
                   ProcessTree& tree) {
  return Execution(workshop, commission, device, tree).Run();
}

}  // namespace harrow::agent
