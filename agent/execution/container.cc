#include "agent/execution/container.h"

#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/tool.h"

namespace harrow::agent {
namespace {

constexpr absl::Duration kEngineTimeout = absl::Minutes(2);
constexpr absl::Duration kPullTimeout = absl::Hours(2);

void Append(Names& words, const Names& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string Volume(const fs::path& folder, const char* mode) {
  if (folder.string().find(':') != std::string::npos) {
    throw FailedPrecondition("no container can mount {}; move the agent's folders to a path without a colon",
                             Quoted(folder.string()));
  }
  return fmt::format("--volume={0}:{0}:{1}", folder.string(), mode);
}

// The container holds one card, so the host's numbers mean nothing there.
void PinWithin(const v1::Device& device, Values& variables) {
  if (device.vendor() == "amd") variables["ROCR_VISIBLE_DEVICES"] = "0";
  if (device.vendor() == "intel") variables["ZE_AFFINITY_MASK"] = std::to_string(device.tile());
  // CUDA's images set it to `all`, and NVIDIA's runtime would obey.
  variables["NVIDIA_VISIBLE_DEVICES"] = device.vendor() == "nvidia" ? device.id() : "void";
}

}  // namespace

Container::Container(const ContainerEngine& engine, const v1::Assignment& assignment)
    : engine_(engine), assignment_(assignment), name_("harrow-" + assignment.attempt_id()) {}

void Container::PullImage(const StopFlag& stop) const {
  const std::string& image = assignment_.image();
  CheckImageName(image);
  if (engine_.Call({"image", "inspect", "--format={{.Id}}", image}, kEngineTimeout, &stop).succeeded) return;
  const ToolReply pull = engine_.Call({"pull", "--quiet", image}, kPullTimeout, &stop);
  if (!pull.succeeded) throw Unavailable("cannot get the image {}: {}", image, pull.account);
}

ProcessSpec Container::Wrap(ProcessSpec command, const TaskPaths& paths, const v1::Device& device,
                            const Account* user) const {
  // The agent keeps the log. Data loaders need more shared memory than the usual 64 MiB.
  Names run = {engine_.program,
               "run",
               "--name=" + name_,
               "--log-driver=none",
               "--shm-size=16g",
               "--entrypoint=",
               "--workdir=" + command.directory.string()};
  // As process 1, the command would not die of SIGTERM or abort(). Podman's init is a package of its own.
  if (!engine_.IsPodman() || HasProgram("catatonit")) run.emplace_back("--init");
  if (const uint64_t bytes = assignment_.memory_limit_bytes(); bytes > 0) {
    Append(run, {fmt::format("--memory={}", bytes), fmt::format("--memory-swap={}", bytes)});
  }
  Append(run, UserOptions(user));
  Append(run, DeviceOptions(device));
  Append(run, {Volume(paths.suite, "ro"), Volume(paths.inputs, "ro"), Volume(paths.work, "rw"),
               Volume(paths.results.parent_path(), "rw"), Volume(paths.environment, "rw"), Volume(paths.cache, "rw")});
  // By name, so that no secret is on a command line.
  PinWithin(device, command.environment);
  for (const auto& [name, value] : command.environment) run.push_back("--env=" + name);
  Append(run, engine_.options);
  run.push_back(assignment_.image());
  Append(run, command.arguments);
  command.arguments = std::move(run);
  command.environment.merge(EngineEnvironment());
  return command;
}

// What the container writes must be the agent's to read and remove. Root in a rootless podman is the agent already.
Names Container::UserOptions(const Account* user) const {
  if (user == nullptr && (engine_.IsPodman() || geteuid() == 0)) return {"--user=0:0"};
  // The image knows no such user, and would give it / for a home.
  return {
      fmt::format("--user={}:{}", user != nullptr ? user->user : geteuid(), user != nullptr ? user->group : getegid()),
      "--env=HOME=/tmp"};
}

Names Container::DeviceOptions(const v1::Device& device) const {
  if (device.vendor() == "cpu") return {};
  if (device.vendor() == "nvidia") {
    return {(engine_.IsPodman() ? "--device=nvidia.com/gpu=" : "--gpus=device=") + device.id()};
  }
  if (device.render_node().empty()) {
    throw FailedPrecondition("sysfs shows no render node of device {}, so no container can be given it", device.id());
  }
  Names nodes = {device.render_node()};
  if (device.vendor() == "amd") nodes.emplace_back("/dev/kfd");
  const bool is_rootless = engine_.IsPodman() && geteuid() != 0;
  Names options;
  if (is_rootless) options.emplace_back("--group-add=keep-groups");
  for (const std::string& node : nodes) {
    options.push_back("--device=" + node);
    if (struct stat status = {}; !is_rootless && stat(node.c_str(), &status) == 0) {
      options.push_back(fmt::format("--group-add={}", status.st_gid));
    }
  }
  return options;
}

std::optional<std::string> Container::Remove() const try {
  Names remove = {"rm", "--force", "--volumes"};
  if (engine_.IsPodman()) Append(remove, {"--ignore", "--time=0"});
  remove.push_back(name_);
  const ToolReply reply = engine_.Call(remove, kEngineTimeout);
  return reply.succeeded ? std::nullopt : std::optional(reply.account);
} catch (const std::exception& failure) {
  return failure.what();
}

void RemoveLeftoverContainers(const std::vector<ContainerEngine>& engines,
                              const std::vector<v1::Assignment>& assignments) {
  if (assignments.empty()) return;
  if (engines.empty()) log::Warning("the last agent's containers may still run: this one has no container engine");
  for (const ContainerEngine& engine : engines) {
    // Asked once, so that an engine that hangs does not cost a timeout for each container.
    if (const std::optional<std::string> problem = engine.Check()) {
      log::Warning("the last agent's containers may still run in {}: {}", engine.program, *problem);
      continue;
    }
    for (const v1::Assignment& assignment : assignments) {
      if (const std::optional<std::string> problem = Container(engine, assignment).Remove()) {
        log::Warning("the container of attempt {} may still run: {}", assignment.attempt_id(), *problem);
      }
    }
  }
}

}  // namespace harrow::agent
