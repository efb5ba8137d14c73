#include "agent/execution/attempt.h"

#include <absl/cleanup/cleanup.h>
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <functional>
#include <system_error>
#include <utility>

#include "agent/execution/artifacts.h"
#include "agent/execution/attempt_log.h"
#include "agent/execution/container.h"
#include "agent/execution/report.h"
#include "agent/execution/task_user.h"
#include "agent/health/fault_signatures.h"
#include "agent/storage/task_files.h"
#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/port_claim.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/formats/discovered_list.h"
#include "common/model/devices.h"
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

// The kernel ends a process with SIGKILL when the host has none left. OOM is the word of PyTorch's harness.
bool LackedMemory(const Exit& exit, const v1::Report& report) {
  return exit.cause == Exit::Cause::kOverShare || exit.cause == Exit::Cause::kCrowdedOut ||
         (exit.cause == Exit::Cause::kSignalled && exit.code == SIGKILL) ||
         std::ranges::count(report.cases(), "OOM", &v1::Case::status) > 0;
}

class AttemptRun {
 public:
  AttemptRun(const HostResources& host, const Attempt& attempt, std::span<const v1::Device> devices, ProcessTree& tree)
      : host_(host),
        settings_(host.settings),
        agent_(attempt.agent),
        stated_engine_(attempt.container_engine),
        devices_(devices),
        device_(Combined(devices)),
        assignment_(attempt.assignment),
        folder_(attempt.folder),
        stop_(attempt.stop),
        tree_(tree),
        staging_(host.host_cache, host.suites, host.fetch, assignment_, folder_, stop_),
        masker_(SecretsOf(assignment_)),
        log_(folder_.log(), masker_, AttemptLog::Limits::Within(settings_.log_limit_bytes)),
        faults_(IsMeasured()),
        // Neither another user nor a container may write beside the spool's records.
        results_folder_(settings_.task_user || HasImage() ? folder_.directory() / "answers" : folder_.directory()),
        paths_{.work = folder_.work(),
               .inputs = folder_.inputs(),
               .cache = settings_.storage.cache,
               .results = results_folder_ / results::FileName(ResultFormatOf(assignment_)),
               .outputs = results_folder_ / "outputs",
               .list = results_folder_ / "list",
               .expect = results_folder_ / "expect",
               .selection = results_folder_ / "selection.jsonl"} {}

  v1::Report Run() {
    if (HasImage()) image_ = host_.images.Fetch(SelectEngine(), assignment_, stop_);
    v1::Report report = assignment_.kind() == v1::ATTEMPT_KIND_PREPARE ? Prepare() : RunTask();
    if (sandbox_ && MayRecycleFolder(settings_, report)) host_.confinement.KeepSpare(job(), std::move(*sandbox_));
    return report;
  }

 private:
  JobId job() const { return static_cast<JobId>(assignment_.job_id()); }
  bool IsMeasured() const { return assignment_.is_measured() && device_.has_capacity(); }
  bool HasImage() const { return !assignment_.image().empty(); }

  // What was built in an image is of no use once its tag has moved.
  std::string EnvironmentItem() const {
    const std::string suffix = image_.find('@') == std::string::npos ? "" : '-' + Digest(image_).substr(0, 8);
    return "env-" + assignment_.environment() + suffix;
  }

  v1::Report Prepare() {
    v1::Report report = TransientError("the agent was stopped before the attempt began");
    bool was_run = false;
    const HostCache::Pin item =
        host_.host_cache.FindOrMake(EnvironmentItem(), job(), stop_, [&](const fs::path& folder) {
          was_run = true;
          paths_.environment = folder / "env";
          paths_.versions = results_folder_ / "versions";
          MakeTaskFolder(paths_.environment);
          report = RunCommand();
          if (report.outcome() != v1::OUTCOME_PASS) return false;
          ReplaceFile(folder / "versions", masker_.Mask(ReadResultFile(paths_.versions).value_or("")),
                      Survives::kProcessCrash);
          return true;
        });
    if (!item) return report;
    if (!was_run) {
      log_.Write(fmt::format("[harrow: reusing the environment in {}]\n", (*item / "env").string()));
      log_.Close();
      report = MakeReport({});
      report.set_message("reused");
    }
    const Values versions = ParseNameValueLines(ReadFileIfExists(*item / "versions").value_or(""));
    report.mutable_versions()->insert(versions.begin(), versions.end());
    return report;
  }

  v1::Report RunTask() {
    if (assignment_.environment().empty()) {
      paths_.environment = folder_.environment();
      MakeTaskFolder(paths_.environment);
    } else if (environment_ = host_.host_cache.Find(EnvironmentItem(), job()); environment_) {
      paths_.environment = *environment_ / "env";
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
      MakeTaskFolder(results_folder_);
    }
    if (assignment_.kind() == v1::ATTEMPT_KIND_DISCOVER) MakeTaskFolder(paths_.expect);
    if (!IsOwnProbe(assignment_)) paths_.suite = staging_.FetchSuite();
    staging_.FetchInputs();
    if (!assignment_.selections().empty()) {
      File::Open(paths_.selection, O_WRONLY | O_CREAT | O_EXCL, 0444).Write(SelectionLines(assignment_));
    }
    ProcessResult result = {.limits = LimitsOf(assignment_),
                            .expects_rows = ResultFormatOf(assignment_) != v1::RESULT_FORMAT_EXIT_CODE};
    if (devices_.size() > 1) port_ = PortClaim::OnAny();
    if (IsMeasured()) meter_.emplace(host_.meter, assignment_);
    const Exit exit = result.exit = HasImage() ? RunInContainer(result.limits) : RunOnHost(result.limits);
    const std::optional<v1::Footprint> footprint = meter_ ? std::optional(meter_->Finish()) : std::nullopt;
    result.last_line = log_.LastLine();
    const v1::Report answers = ReadResultFiles(result);

    v1::Report report = MakeReport(std::move(result));
    report.MergeFrom(answers);
    if (footprint) *report.mutable_footprint() = *footprint;
    if (report.outcome() != v1::OUTCOME_PASS) AddFault(report);
    if (footprint) report.mutable_footprint()->set_lacked_memory(faults_.lacks_memory() || LackedMemory(exit, report));
    if (stuck_container_) {
      AddTrouble(report,
                 fmt::format("the container of {} may still run: {}", SubjectOf(assignment_), *stuck_container_));
    }
    AddArtifacts(report);
    log_.Close();
    return report;
  }

  void AddArtifacts(v1::Report& report) {
    const auto& patterns = assignment_.artifact_patterns();
    auto [artifacts, left_out] = FindArtifacts(paths_.work, {patterns.begin(), patterns.end()});
    // The task could have made it.
    if (!artifacts.empty()) RemoveTree(folder_.masked());
    for (v1::Artifact& artifact : artifacts) {
      HideSecrets(artifact, folder_, masker_);
      if (artifact.withheld()) {
        log_.Write(fmt::format("[harrow: {} holds a secret, and is withheld]\n", artifact.path()));
      }
      *report.add_artifacts() = std::move(artifact);
    }
    if (left_out > 0) {
      log_.Write(fmt::format("[harrow: {} not kept: too many, unreadable, or not named in UTF-8]\n",
                             Count(left_out, "artifact")));
    }
  }

  void AddFault(v1::Report& report) {
    // A harness may catch the error, and write it only into its results.
    for (const v1::Case& row : report.cases()) {
      if (IsFailure(row.outcome())) faults_.Feed('\n' + row.message());
    }
    // Among others, a want of resources or a hang is no sign of a bad card.
    const std::optional<Fault>& fault = faults_.worst();
    if (fault && (fault->blame == Fault::Blame::kCard || !report.footprint().was_shared())) {
      AddTrouble(report, fmt::format("{} met '{}'", SubjectOf(assignment_), fault->signature));
    }
  }

  // It makes each device suspect, and their probes tell which is at fault.
  void AddTrouble(v1::Report& report, const std::string& reason) const {
    for (const v1::Device& device : devices_) {
      v1::DeviceTrouble& trouble = *report.add_troubles();
      trouble.set_device_id(device.id());
      trouble.set_reason(reason);
    }
  }

  ProcessSpec Command(const Values& inherited) const {
    ProcessSpec command = TaskCommand(assignment_, agent_, device_, paths_, inherited);
    for (const auto& [name, value] : port_ ? RendezvousAt(port_->number()) : Values()) {
      command.environment[name] = value;
    }
    if (IsOwnProbe(assignment_)) {
      if (settings_.probe.empty()) throw FailedPrecondition("it has no --probe");
      command.arguments = {settings_.probe};
    }
    return command;
  }

  Exit RunOnHost(const ProcessLimits& limits) {
    ProcessSpec command = Command(host_.inherited_environment);
    MakeTaskFolder(folder_.temporary());
    const fs::path link = folder_.temporary_link();
    const bool is_linked = symlink(folder_.temporary().c_str(), link.c_str()) == 0;
    const absl::Cleanup removal = [&] {
      if (is_linked) unlink(link.c_str());
    };
    command.environment["TMPDIR"] = is_linked ? link : folder_.temporary();
    host_.confinement.HideNewFarmData();
    if (!settings_.task_user) command.environment["HOME"] = host_.confinement.HomeForTasks(settings_.storage.data);
    // The agent's probe is the admin's own program, and may need privileges to test a card.
    if (!assignment_.is_unconfined() && !IsOwnProbe(assignment_)) {
      std::error_code missing;
      sandbox_ =
          host_.confinement.SandboxFor(job(),
                                       {folder_.directory(), paths_.environment, fs::canonical(paths_.cache, missing),
                                        fs::canonical(command.environment["HOME"], missing)},
                                       {paths_.suite});
    }
    return RunProcess(std::move(command), settings_.account(), limits);
  }

  void OnOutput(std::string_view output) {
    faults_.Feed(output);
    log_.Write(output);
  }

  const ContainerEngine& SelectEngine() const {
    const ContainerEngine& engine = host_.engines.Select(stop_);
    // The run may have asked for the engine by name. The retry is placed by the right one.
    if (engine.program != stated_engine_) {
      throw Unavailable("{} does not work, so it uses {} from now on", stated_engine_, engine.program);
    }
    return engine;
  }

  Exit RunInContainer(const ProcessLimits& limits) {
    const ContainerEngine& engine = SelectEngine();
    const Container container(engine, assignment_);
    const absl::Cleanup removal = [&] { stuck_container_ = container.Remove(); };
    const Exit exit =
        RunProcess(container.Wrap(Command({}), image_, paths_, devices_, settings_.account()), nullptr, limits);
    if (exit.cause == Exit::Cause::kExited && container.IsEngineFailure(exit.code)) {
      const std::string last_line = log_.LastLine();
      log_.Close();
      throw Unavailable("{} could not run the container: {}", engine.program, last_line);
    }
    return exit;
  }

  // A task that dies of the SIGTERM which is on its way to the agent too has not failed.
  Exit CountSignalAsStop(Exit exit) const {
    if (!settings_.is_signalled_with_tasks) return exit;
    const bool is_clean = exit.cause == Exit::Cause::kExited && exit.code == 0;
    if (stop_.Await(is_clean ? absl::ZeroDuration() : kSignalLag)) exit.cause = Exit::Cause::kStopped;
    return exit;
  }

  Exit RunProcess(ProcessSpec command, const Account* account, const ProcessLimits& limits) {
    BindThreadTo(device_);
    std::function<std::optional<Exit::Cause>()> check_memory;
    if (host_.memory.is_needed() || meter_) {
      check_memory = [&] {
        // A container's processes are not in the tree.
        if (meter_ && !HasImage()) meter_->SampleProcesses(tree_);
        return host_.memory.is_needed() ? host_.memory.Check(tree_) : std::nullopt;
      };
    }
    host_.memory.Enter(tree_);
    const absl::Cleanup departure = [&] { host_.memory.Leave(tree_); };
    try {
      return CountSignalAsStop(Supervise(std::move(command), tree_,
                                         {.limits = limits,
                                          .grace_period = settings_.grace_period,
                                          .launch_options = {.account = account,
                                                             .is_first_oom_victim = true,
                                                             .sandbox = sandbox_ ? &*sandbox_ : nullptr},
                                          .stop = stop_,
                                          .record = [&](const std::string& record) { folder_.RecordTree(record); },
                                          .on_output = [&](std::string_view output) { OnOutput(output); },
                                          .check_memory = std::move(check_memory)}));
    } catch (const SpawnError& error) {
      // As a shell would have it, so that a missing program fails alike with and without a script around it.
      if (error.code() != std::errc::no_such_file_or_directory && error.code() != std::errc::permission_denied) throw;
      log_.Write(fmt::format("{}\n", error.what()));
      return {.code = 127};
    }
  }

  // Adds the rows to `result`, and returns the outputs and what `discover` found.
  v1::Report ReadResultFiles(ProcessResult& result) const {
    const auto read = [&](const char* variable, const auto& action) {
      try {
        action();
      } catch (const std::exception& error) {
        result.unreadable = ValidUtf8(masker_.Mask(fmt::format("cannot read {}: {}", variable, error.what())));
      }
    };
    v1::Report answers;
    read("HARROW_OUTPUTS", [&] {
      for (const auto& [name, value] : ReadNameValueFile(paths_.outputs)) (*answers.mutable_outputs())[name] = value;
    });
    if (assignment_.kind() == v1::ATTEMPT_KIND_DISCOVER) {
      read("HARROW_LIST", [&] {
        const auto list = ParseDiscoveredList(masker_.Mask(ReadResultFile(paths_.list).value_or("")));
        answers.mutable_list()->Add(list.begin(), list.end());
      });
      read("HARROW_EXPECT", [&] { *answers.mutable_expectation_files() = ReadExpectationFiles(); });
    }
    if (!paths_.versions.empty()) read("HARROW_VERSIONS", [&] { ReadNameValueFile(paths_.versions); });
    read("HARROW_RESULTS", [&] { ReadRows(result); });
    return answers;
  }

  void ReadRows(ProcessResult& result) const {
    const std::optional<std::string> bytes = result.expects_rows ? ReadResultFile(paths_.results) : std::nullopt;
    // Its part of a model may hold no case any more.
    const bool is_batch = assignment_.kind() == v1::ATTEMPT_KIND_BATCH;
    result.expects_rows = result.expects_rows && !is_batch;
    if (!bytes) return;
    const v1::ResultFormat format = assignment_.results();
    const auto redact = [&](std::string_view text) { return masker_.Mask(text); };
    result.rows =
        is_batch ? results::ReadBatch(*bytes, redact) : results::Read(format, *bytes, assignment_.model(), redact);
    // One model's failure cannot vouch that a batch's others ran to their end.
    result.is_failure_code = !is_batch && results::IsFailureCode(format, *bytes, result.exit.code);
  }

  google::protobuf::Map<std::string, std::string> ReadExpectationFiles() const {
    // They travel in one report, with the list.
    constexpr size_t kMaxBytes = size_t{4} << 20;
    if (fs::is_symlink(paths_.expect)) throw PermissionDenied("it has been replaced by a link");
    google::protobuf::Map<std::string, std::string> files;
    size_t bytes = 0;
    for (const fs::directory_entry& entry : fs::directory_iterator(paths_.expect)) {
      const std::string name = ValidUtf8(masker_.Mask(entry.path().filename().string()));
      bytes += name.size() + (files[name] = masker_.Mask(ReadResultFile(entry.path()).value_or(""))).size();
      if (bytes > kMaxBytes) throw InvalidInput("its files are over {} MiB", kMaxBytes >> 20);
    }
    return files;
  }

  std::optional<std::string> ReadResultFile(const fs::path& path) const {
    const std::optional<File> file = OpenTaskFile(path.parent_path(), path.filename());
    if (file && sandbox_ && sandbox_->Hides(fs::read_symlink(ProcPathOf(*file)))) {
      throw PermissionDenied("it is a link to a file that the task may not read");
    }
    return file ? std::optional(file->ReadToEnd(kMaxFileBytes)) : std::nullopt;
  }

  Values ReadNameValueFile(const fs::path& path) const {
    return ParseNameValueLines(masker_.Mask(ReadResultFile(path).value_or("")));
  }

  const HostResources& host_;
  const HostSettings& settings_;
  const std::string& agent_;
  const std::string& stated_engine_;
  std::span<const v1::Device> devices_;
  // All of them as one.
  v1::Device device_;
  const v1::Assignment& assignment_;
  const AttemptFolder& folder_;
  const StopFlag& stop_;
  ProcessTree& tree_;
  Staging staging_;
  Masker masker_;
  AttemptLog log_;
  FaultScanner faults_;
  // Why the container could not be removed.
  std::optional<std::string> stuck_container_;
  fs::path results_folder_;
  TaskPaths paths_;
  HostCache::Pin environment_;
  // What the assignment's image means for its job.
  std::string image_;
  std::optional<Sandbox> sandbox_;
  std::optional<PortClaim> port_;
  std::optional<FootprintMeter> meter_;
};

}  // namespace

std::string SubjectOf(const v1::Assignment& assignment) {
  if (IsOwnProbe(assignment)) return "the probe";
  return assignment.model().empty() ? fmt::format("the {} of {}", Word(assignment.kind()), assignment.suite())
                                    : assignment.model();
}

// What an attempt that was cut short has had another service start may still have a way into the folder. So may a
// process that cannot be killed, or another user's.
bool MayRecycleFolder(const HostSettings& settings, const v1::Report& report) {
  return report.outcome() == v1::OUTCOME_PASS && report.troubles().empty() && !settings.task_user;
}

v1::Report RunAttempt(const HostResources& host, const Attempt& attempt, std::span<const v1::Device> devices,
                      ProcessTree& tree) {
  return AttemptRun(host, attempt, devices, tree).Run();
}

}  // namespace harrow::agent
