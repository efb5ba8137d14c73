#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "agent/execution/container_engine.h"
#include "common/model/task_command.h"
#include "common/supervision/launch.h"

namespace harrow::agent {

// One attempt's container. Its processes belong to the engine, so ending the attempt's own does not end them.
class Container {
 public:
  Container(const ContainerEngine& engine, const v1::Assignment& assignment);

  // The engine's command that runs `command` in it, as `user` or else as this process's. The container has the devices,
  // the task's folders at their own paths, and no other variables than the command's.
  ProcessSpec Wrap(ProcessSpec command, const std::string& image, const TaskPaths& paths,
                   std::span<const v1::Device> devices, const Account* user) const;

  // Whether the engine's exit code is its own, and not the command's.
  bool IsEngineFailure(int exit_code) const;

  // Returns what went wrong, if it may still be there.
  std::optional<std::string> Remove() const;

 private:
  Names UserOptions(const Account* user) const;
  Names DeviceOptions(std::span<const v1::Device> devices) const;

  const ContainerEngine& engine_;
  const v1::Assignment& assignment_;
  std::string name_;
};

// Removes the containers of an earlier agent's attempts. Any of the engines may have been that agent's.
void RemoveLeftoverContainers(const std::vector<ContainerEngine>& engines,
                              const std::vector<v1::Assignment>& assignments);

}  // namespace harrow::agent
