#include "agent/devices/allocation.h"

#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <numeric>

#include "agent/devices/sysfs.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace harrow::devices {
namespace {

bool HasAnyMask() {
  constexpr std::array kMasks = {"CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES",
                                 "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"};
  return std::ranges::any_of(kMasks, [](const char* variable) { return InheritedMask(variable).has_value(); });
}

Names SlurmGpuNumbers() {
  return InheritedMask("SLURM_STEP_GPUS").value_or(InheritedMask("SLURM_JOB_GPUS").value_or(Names()));
}

std::optional<size_t> PositionOf(const std::string& entry, const Names& uuids) {
  if (const auto number = ParseUnsigned(entry)) return *number < uuids.size() ? number : std::nullopt;
  const auto matches = [&](const std::string& uuid) { return absl::StartsWithIgnoreCase(uuid, entry); };
  if (std::ranges::count_if(uuids, matches) != 1) return std::nullopt;
  return std::ranges::find_if(uuids, matches) - uuids.begin();
}

}  // namespace

bool InSlurmJob() { return !Variable("SLURM_JOB_ID").empty(); }

bool InKubernetesPod() { return !Variable("KUBERNETES_SERVICE_HOST").empty(); }

bool SlurmGrantedNoGpu() { return InSlurmJob() && !HasAnyMask() && SlurmGpuNumbers().empty(); }

std::optional<Names> InheritedMask(const char* variable) {
  const char* const value = std::getenv(variable);
  if (value == nullptr) return std::nullopt;
  return SplitCommas(value);
}

std::optional<Names> GrantedMask(std::initializer_list<const char*> variables, size_t visible) {
  for (const char* const variable : variables) {
    if (auto mask = InheritedMask(variable)) return mask;
  }
  if (!InSlurmJob()) return std::nullopt;
  // Slurm granted another vendor's cards.
  if (HasAnyMask()) return Names();
  // These numbers are the node's. If no more devices are visible, a cgroup has already hidden the rest.
  Names numbers = SlurmGpuNumbers();
  if (visible <= numbers.size()) return std::nullopt;
  return numbers;
}

std::vector<size_t> ApplyMask(const std::optional<Names>& mask, const Names& uuids) {
  std::vector<size_t> positions;
  if (!mask) {
    positions.resize(uuids.size());
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  for (const std::string& entry : *mask) {
    const std::optional<size_t> position = PositionOf(entry, uuids);
    if (!position || std::ranges::count(positions, *position) > 0) break;
    positions.push_back(*position);
  }
  return positions;
}

}  // namespace harrow::devices
