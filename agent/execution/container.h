#pragma once

#include <optional>
#include <string>

#include "common/model/task_command.h"
#include "common/supervision/launch.h"
#include "common/supervision/stop_flag.h"

namespace harrow::agent {

struct ContainerEngine {
  // Either is on PATH. Empty if the host has none.
  std::string program;
  // Further arguments of its `run`.
  Names options;

  // `choice` is auto, podman, docker or none.
  static ContainerEngine Find(const std::string& choice, Names options);
};

// How both engines say that the fault is their own.
inline constexpr int kEngineFailure = 125;

// One attempt's container. Its processes belong to the engine, so ending the attempt's own does not end them.
class Container {
 public:
  Container(const ContainerEngine& engine, const v1::Assignment& assignment);

  // Pulls the image unless the host has it, so that the pull is no part of the attempt's time. Throws if it cannot.
  void FetchImage(const StopFlag& stop) const;

  // The engine's command that runs `command` in it, as `user` or else as this process's. The container has the device,
  // the task's folders at their own paths, and no other variables than the command's.
  ProcessSpec Around(ProcessSpec command, const TaskPaths& paths, const v1::Device& device, const Account* user) const;

  // Returns what went wrong, if it may still be there.
  std::optional<std::string> Remove() const;

 private:
  bool IsPodman() const { return engine_.program == "podman"; }
  Names UserOptions(const Account* user) const;
  Names DeviceOptions(const v1::Device& device) const;

  const ContainerEngine& engine_;
  const v1::Assignment& assignment_;
  std::string name_;
};

}  // namespace harrow::agent
