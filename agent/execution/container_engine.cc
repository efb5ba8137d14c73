#include "agent/execution/container_engine.h"

#include <fmt/ranges.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"

namespace harrow::agent {

bool ContainerEngine::HasOption(std::string_view start) const {
  return std::ranges::any_of(options, [&](const std::string& option) { return option.starts_with(start); });
}

ToolReply ContainerEngine::Call(Names arguments, absl::Duration timeout, const StopFlag* stop) const {
  arguments.insert(arguments.begin(), program);
  return CallTool({std::move(arguments), timeout, EngineEnvironment(), stop != nullptr ? stop->descriptor() : -1});
}

std::optional<std::string> ContainerEngine::Check(const StopFlag* stop) const try {
  const ToolReply reply = Call({"ps", "--quiet"}, absl::Seconds(30), stop);
  return reply.succeeded ? std::nullopt : std::optional(reply.account);
} catch (const Unavailable& cannot_start) {
  return cannot_start.what();
}

Values EngineEnvironment() {
  Values environment = CurrentEnvironment();
  std::erase_if(environment, [](const auto& variable) { return variable.first.starts_with("HARROW_"); });
  return environment;
}

std::vector<ContainerEngine> FindContainerEngines(const std::string& choice, const Names& options) {
  if (choice == "none") return {};
  if (choice != "auto" && choice != "podman" && choice != "docker") {
    throw InvalidInput("give auto, podman, docker or none; not {}", Quoted(choice));
  }
  std::vector<ContainerEngine> engines;
  for (const char* program : {"podman", "docker"}) {
    if ((choice == "auto" || choice == program) && HasProgram(program)) engines.push_back({program, options});
  }
  if (engines.empty() && choice != "auto") throw InvalidInput("{} is not on PATH", choice);
  return engines;
}

std::string EngineSelector::name() const {
  if (const ContainerEngine* selected = selected_) return selected->program;
  return engines_.empty() ? "" : engines_.front().program;
}

const ContainerEngine& EngineSelector::Select(const StopFlag& stop) {
  if (const ContainerEngine* selected = selected_) return *selected;
  if (engines_.empty()) throw FailedPrecondition("it has neither podman nor docker");
  Names problems;
  for (const ContainerEngine& engine : engines_) {
    const std::optional<std::string> problem = engine.Check(&stop);
    if (stop.IsRaised()) throw Aborted("the attempt was stopped");
    if (!problem) {
      // Attempts check side by side, so that each can be stopped. The first to finish decides.
      const ContainerEngine* earlier = nullptr;
      return selected_.compare_exchange_strong(earlier, &engine) ? engine : *earlier;
    }
    log::Warning("{} does not work: {}", engine.program, *problem);
    problems.push_back(*problem);
  }
  throw Unavailable("no container engine works: {}; repair it, or start the agent with --container-engine none",
                    fmt::join(problems, ", and "));
}

}  // namespace harrow::agent
