#include "agent/host_check.h"

#include <fmt/core.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "agent/health/card_monitor.h"
#include "agent/health/kernel_log.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::agent {
namespace {

struct Finding {
  // An agent can work without what is lacking, but not with what is broken.
  enum class Grade : std::uint8_t { kFine, kLacking, kBroken };

  Grade grade = Grade::kFine;
  std::string text;
};
using enum Finding::Grade;

std::string_view WordFor(Finding::Grade grade) {
  if (grade == kFine) return "ok";
  return grade == kLacking ? "lacking" : "broken";
}

Finding CheckCards(const HostSettings& settings) try {
  std::vector<v1::Device> cards = devices::Discover(settings.discovery);
  std::erase_if(cards, [](const v1::Device& device) { return !device.has_card(); });
  if (cards.empty()) return {kLacking, "none, so only CPU slots get work; check the driver, and --cards"};
  CardMonitor monitor(cards, settings.discovery);
  std::map<std::string, int> models;
  Names problems;
  for (const v1::Device& card : cards) {
    ++models[card.name()];
    if (const std::string fault = monitor.KnownFault(card.id()); !fault.empty()) {
      problems.push_back(fmt::format("{}: {}; reset it, or leave it out with --cards", card.id(), fault));
    }
  }
  for (const auto& [id, reason] : monitor.OccupiedDevices()) {
    problems.push_back(fmt::format("{}: {}; end that", id, reason));
  }
  Names parts = problems;
  for (const auto& [model, count] : models) parts.push_back(fmt::format("{} x {} found", count, model));
  return {problems.empty() ? kFine : kLacking, fmt::format("{}", fmt::join(parts, ". "))};
} catch (const Error& failure) {
  return {kBroken, failure.what()};
}

Finding CheckKernelLog(const HostSettings& settings) {
  const KernelLog log(settings.discovery.host_root);
  return log.problem().empty() ? Finding{kFine, "/dev/kmsg can be read"} : Finding{kLacking, log.problem()};
}

Finding CheckCgroups(const HostSettings& settings) try {
  if (settings.containment == Containment::Kind::kSubreaper) return {kLacking, "not used, as --containment says"};
  const Containment containment(settings.containment, "/");
  if (containment.obstacle().empty()) return {kFine, "each attempt gets one"};
  return {kLacking, containment.obstacle() + ", so a subreaper holds each attempt; give the agent's unit Delegate=yes"};
} catch (const Error& failure) {
  return {kBroken, failure.what()};
}

Finding CheckConfinement(const HostSettings& settings) {
  const Confinement confinement(settings.confinement, settings.account());
  if (!confinement.obstacle().empty()) return {kBroken, confinement.obstacle()};
  return {confinement.has_sandbox() ? kFine : kLacking, "tasks are confined by " + confinement.description()};
}

Finding CheckEngine(const HostSettings& settings) {
  Names problems;
  for (const ContainerEngine& engine : settings.container_engines) {
    const std::optional<std::string> problem = engine.Check();
    if (!problem) return {kFine, engine.program};
    problems.push_back(*problem);
  }
  return {kLacking, fmt::format("{}; for runs with an image, set up podman or docker, and see --container-engine",
                                problems.empty() ? "none" : fmt::format("{}", fmt::join(problems, ", and ")))};
}

}  // namespace

bool PrintHostCheck(const HostSettings& settings) {
  const std::vector<std::pair<const char*, Finding>> findings = {{"cards", CheckCards(settings)},
                                                                 {"kernel log", CheckKernelLog(settings)},
                                                                 {"cgroups", CheckCgroups(settings)},
                                                                 {"confinement", CheckConfinement(settings)},
                                                                 {"engine", CheckEngine(settings)}};
  for (const auto& [subject, finding] : findings) {
    fmt::print("{:<13}{:<9}{}\n", subject, WordFor(finding.grade), Printable(finding.text));
  }
  return std::ranges::none_of(findings, [](const auto& entry) { return entry.second.grade == kBroken; });
}

}  // namespace harrow::agent
