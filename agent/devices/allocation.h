#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string_view>
#include <vector>

#include "common/base/names.h"

// What Slurm, Kubernetes or the operator has granted this agent, as its environment tells.
namespace harrow::devices {

bool InSlurmJob();
bool InKubernetesPod();

// True in a Slurm job that asked for no GPU. Slurm then sets no mask, which would otherwise mean every card.
bool SlurmGrantedNoGpu();

// The entries of a comma-separated variable; nothing if it is not set.
std::optional<Names> InheritedMask(const char* variable);

// The mask that limits a vendor's `visible` devices: the first of its `variables` that is set, or else what Slurm
// granted. Nothing means no limit.
std::optional<Names> GrantedMask(std::initializer_list<const char*> variables, size_t visible);

// Reads a mask as CUDA and ROCr do: an entry is a position in `uuids` or the start of exactly one of them, and a bad
// or repeated entry ends the list. Returns positions in the mask's order; all of them if there is no mask.
std::vector<size_t> ApplyMask(const std::optional<Names>& mask, const Names& uuids);

}  // namespace harrow::devices
