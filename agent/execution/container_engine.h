#pragma once

#include <atomic>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/tool.h"
#include "common/supervision/stop_flag.h"

namespace harrow::agent {

// For a call that needs no network.
inline constexpr absl::Duration kEngineTimeout = absl::Minutes(2);

struct ContainerEngine {
  // podman or docker.
  std::string program;
  // Further arguments of its `run`.
  Names options;

  bool IsPodman() const { return program == "podman"; }
  // Whether one of `options` starts like this.
  bool HasOption(std::string_view start) const;
  ToolReply Call(Names arguments, absl::Duration timeout, const StopFlag* stop = nullptr) const;
  // Returns why it does not work, if it does not.
  std::optional<std::string> Check(const StopFlag* stop = nullptr) const;
};

// The agent's variables, without Harrow's own.
Values EngineEnvironment();

// Those on PATH that `choice` allows: auto, podman, docker or none. It calls none of them.
std::vector<ContainerEngine> FindContainerEngines(const std::string& choice, const Names& options);

// Puts off calling an engine until an attempt needs one, as few do. Any thread may call.
class EngineSelector {
 public:
  explicit EngineSelector(const std::vector<ContainerEngine>& engines) : engines_(engines) {}

  // What the agent states: the selected engine, and until there is one the first. Empty if the host has none.
  std::string name() const;

  // The first engine that works, which is then kept. Throws if none does, and tries them all again the next time.
  const ContainerEngine& Select(const StopFlag& stop);

 private:
  const std::vector<ContainerEngine>& engines_;
  std::atomic<const ContainerEngine*> selected_ = nullptr;
};

}  // namespace harrow::agent
