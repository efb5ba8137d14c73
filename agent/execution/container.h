#pragma once

#include <optional>
#include <string>
#include <vector>

#include "agent/execution/container_engine.h"
#include "common/model/task_command.h"
#include "common/supervision/launch.h"
#include "common/supervision/stop_flag.h"

namespace harrow::agent {

// How both engines say that the fault is their own.
inline constexpr int kEngineFailure = 125;

// One attempt's container. Its processes belong to the engine, so ending the attempt's own does not end them.
class Container {
 public:
  Container(const ContainerEngine& engine, const v1::Assignment& assignment);

  // Pulls the image unless the host has it, so that the pull is no part of the attempt's time. Throws if it cannot.
  void PullImage(const StopFlag& stop) const;

  // The engine's command that runs `command` in it, as `user` or else as this process's. The container has the device,
  // the task's folders at their own paths, and no other variables than the command's.
  ProcessSpec Wrap(ProcessSpec command, const TaskPaths& paths, const v1::Device& device, const Account* user) const;

  // Returns what went wrong, if it may still be there.
  std::optional<std::string> Remove() const;

 private:
  Names UserOptions(const Account* user) const;
  Names DeviceOptions(const v1::Device& device) const;

  const ContainerEngine& engine_;
  const v1::Assignment& assignment_;
  std::string name_;
};

// Removes the containers of an earlier agent's attempts. Any of the engines may have been that agent's.
void RemoveLeftoverContainers(const std::vector<ContainerEngine>& engines,
                              const std::vector<v1::Assignment>& assignments);

}  // namespace harrow::agent
