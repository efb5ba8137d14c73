#include "agent/execution/container.h"

#include <absl/strings/str_join.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "agent/devices/sysfs.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "common/base/tool.h"
#include "common/model/devices.h"
#include "common/model/model_list.h"

namespace harrow::agent {
namespace {

// As process 1, a command would not die of SIGTERM or abort(). Where the engine has no init, a shell takes that place.
// It would have a command in the background ignore SIGINT.
constexpr const char* kShellAsInit = R"(
    trap 'kill $task' TERM
    reset='env --default-signal'; $reset true 2>&- || reset=
    $reset "$@" & task=$!
    while wait $task; code=$?; kill -0 $task 2>&-; do :; done; exit $code)";

void Append(Names& words, const Names& more) { words.insert(words.end(), more.begin(), more.end()); }

std::string Volume(const fs::path& folder, const char* mode) {
  if (folder.string().find(':') != std::string::npos) {
    throw FailedPrecondition("no container can mount {}; move the agent's folders to a path without a colon",
                             Quoted(folder.string()));
  }
  return fmt::format("--volume={0}:{0}:{1}", folder.string(), mode);
}

Names IdsOf(std::span<const v1::Device> devices) {
  Names ids;
  std::ranges::transform(devices, std::back_inserter(ids), &v1::Device::id);
  return ids;
}

// Level Zero numbers the tiles of the container's cards, in the cards' order.
std::vector<size_t> TilesWithin(std::span<const v1::Device> tiles) {
  std::set<uint32_t> cards;
  for (const v1::Device& tile : tiles) cards.insert(tile.card());
  std::vector<size_t> numbers;
  for (const v1::Device& tile : tiles) {
    numbers.push_back(std::distance(cards.begin(), cards.find(tile.card())) * tile.tiles_on_card() + tile.tile());
  }
  return numbers;
}

// The container holds only the task's cards, so the host's numbers mean nothing there.
void PinWithin(std::span<const v1::Device> devices, Values& variables) {
  const v1::Device& first = devices.front();
  const auto renumber = [](std::string& mask) {
    std::vector<size_t> numbers(SplitCommas(mask).size());
    std::iota(numbers.begin(), numbers.end(), 0);
    mask = absl::StrJoin(numbers, ",");
  };
  if (first.vendor() == "amd") renumber(variables["ROCR_VISIBLE_DEVICES"]);
  if (first.vendor() == "intel") renumber(variables["ZE_AFFINITY_MASK"]);
  if (first.vendor() == "intel" && first.has_tile()) {
    variables["ZE_AFFINITY_MASK"] = absl::StrJoin(TilesWithin(devices), ",");
  }
  // CUDA's images set it to `all`, and NVIDIA's runtime would obey.
  variables["NVIDIA_VISIBLE_DEVICES"] = first.vendor() == "nvidia" ? absl::StrJoin(IdsOf(devices), ",") : "void";
}

// A number is the host's, while an allocation may count from 0 again. But before version 1.15, NVIDIA's toolkit wrote
// only numbers into the specification.
std::string CdiNameOf(const v1::Device& device) {
  for (const char* folder : {"/etc/cdi", "/var/run/cdi"}) {
    for (const std::string& file : devices::FolderEntries(folder)) {
      if (devices::ReadAttribute(fs::path(folder) / file).find(device.id()) != std::string::npos) return device.id();
    }
  }
  return device.has_tile() ? fmt::format("{}:{}", device.card(), device.tile()) : std::to_string(device.card());
}

}  // namespace

Container::Container(const ContainerEngine& engine, const v1::Assignment& assignment)
    : engine_(engine), assignment_(assignment), name_("harrow-" + assignment.attempt_id()) {}

ProcessSpec Container::Wrap(ProcessSpec command, const std::string& image, const TaskPaths& paths,
                            std::span<const v1::Device> devices, const Account* user) const {
  const v1::Device device = Combined(devices);
  // The agent keeps the log.
  Names run = {engine_.program,     "run",           "--name=" + name_,
               "--log-driver=none", "--entrypoint=", "--workdir=" + command.directory.string()};
  // Data loaders need more shared memory than the usual 64 MiB. The host's own cannot be given a size.
  if (!engine_.HasOption("--ipc")) run.emplace_back("--shm-size=16g");
  // Podman's init is a package of its own.
  if (!engine_.IsPodman() || HasProgram("catatonit")) {
    run.emplace_back("--init");
  } else {
    command.arguments.insert(command.arguments.begin(), {"/bin/sh", "-c", kShellAsInit, "init"});
  }
  // Podman's containers inherit this thread's CPUs. Docker's are started by its daemon.
  if (!engine_.IsPodman() && !device.cpus().empty()) {
    run.push_back("--cpuset-cpus=" + absl::StrJoin(device.cpus(), ","));
  }
  if (const uint64_t bytes = assignment_.memory_limit_bytes(); bytes > 0) {
    Append(run, {fmt::format("--memory={}", bytes), fmt::format("--memory-swap={}", bytes)});
  }
  Append(run, UserOptions(user));
  Append(run, DeviceOptions(devices));
  Append(run, {Volume(paths.suite, "ro"), Volume(paths.inputs, "ro"), Volume(paths.work, "rw"),
               Volume(paths.results.parent_path(), "rw"), Volume(paths.environment, "rw"), Volume(paths.cache, "rw")});
  // By name, so that no secret is on a command line.
  PinWithin(devices, command.environment);
  for (const auto& [name, value] : command.environment) run.push_back("--env=" + name);
  Append(run, engine_.options);
  run.push_back(image);
  Append(run, command.arguments);
  command.arguments = std::move(run);
  command.environment.merge(EngineEnvironment());
  return command;
}

// What the container writes must be the agent's to read and remove. Root in a rootless podman is the agent already.
Names Container::UserOptions(const Account* user) const {
  if (user == nullptr && (engine_.IsPodman() || geteuid() == 0)) return {"--user=0:0", "--env=USER=root"};
  // The image knows no such user, and would give it no name, and / for a home.
  return {
      fmt::format("--user={}:{}", user != nullptr ? user->user : geteuid(), user != nullptr ? user->group : getegid()),
      "--env=HOME=/tmp", "--env=USER=" + (user != nullptr ? user->name : "harrow")};
}

Names Container::DeviceOptions(std::span<const v1::Device> devices) const {
  const std::string& vendor = devices.front().vendor();
  if (vendor == "cpu") return {};
  if (vendor == "nvidia" && !engine_.IsPodman()) {
    // Docker reads the value as a row of CSV.
    const std::string list = "device=" + absl::StrJoin(IdsOf(devices), ",");
    return {"--gpus=" + (devices.size() == 1 ? list : '"' + list + '"')};
  }
  Names nodes;
  for (const v1::Device& device : devices) {
    if (vendor != "nvidia" && device.render_node().empty()) {
      throw FailedPrecondition("sysfs shows no render node of device {}, so no container can be given it", device.id());
    }
    nodes.push_back(vendor == "nvidia" ? "nvidia.com/gpu=" + CdiNameOf(device) : device.render_node());
  }
  if (vendor == "amd") nodes.emplace_back("/dev/kfd");
  const bool is_rootless = engine_.IsPodman() && geteuid() != 0;
  Names options;
  if (is_rootless && vendor != "nvidia") options.emplace_back("--group-add=keep-groups");
  for (const std::string& node : WithoutRepeats(nodes)) {
    options.push_back("--device=" + node);
    if (struct stat status = {}; !is_rootless && stat(node.c_str(), &status) == 0) {
      options.push_back(fmt::format("--group-add={}", status.st_gid));
    }
  }
  return options;
}

// 126 and 127 are also what a shell says of a command that it cannot run, but then the container has started.
bool Container::IsEngineFailure(int exit_code) const {
  if (exit_code != 126 && exit_code != 127) return exit_code == 125;
  const ToolReply start =
      engine_.Call({"container", "inspect", "--format={{.State.StartedAt}}", name_}, kEngineTimeout);
  return !start.succeeded || start.output.starts_with("0001-01-01");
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
