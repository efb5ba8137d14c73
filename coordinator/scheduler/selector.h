#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "common/base/names.h"
#include "coordinator/scheduler/size.h"
#include "harrow/storage/v1/plan.pb.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::scheduler {

using Selector = storage::v1::Selector;

// One device as a run's `runner` sees it: its own facts over its agent's labels.
struct DeviceFacts {
  std::string id;
  Values facts;
  // Absent when the driver does not say.
  std::optional<uint64_t> memory_mib;
  // Absent if it cannot be shared.
  std::optional<Share> capacity;
  bool is_combinable = false;
  Names linked_ids;
  // The first of the CPUs next to it, which stands for its NUMA node.
  std::optional<uint32_t> first_cpu;

  bool IsCpuSlot() const { return facts.at("vendor") == "cpu"; }
  // Whether it has the same model and driver, so that it should give the same results.
  bool IsLike(const DeviceFacts& other) const;
  // Whether it could be one of such a task's devices.
  bool Suits(const Size& size) const;
  // What such a task would hold of it, unless that is all of it.
  std::optional<Share> ShareFor(const Size& size) const;
  // In thousandths of a device, on devices like this one.
  int64_t PortionFor(const Size& size) const;
};

// Whether the task could have all that it asks for among these devices of one host.
bool AreEnoughFor(const Size& size, std::span<const DeviceFacts* const> devices);

DeviceFacts FactsOf(const std::string& agent, const Values& labels, const v1::Device& device);
std::vector<DeviceFacts> FactsOf(const std::string& agent, const v1::Hello& hello);

bool Matches(const Selector& selector, const DeviceFacts& device);

// The architectures that could take a run, in order of name. Unless the selector names a vendor or an architecture,
// CPU slots count only when no GPU fits.
Names ArchitecturesFor(const Selector& selector, const std::vector<DeviceFacts>& devices);

Selector PinnedTo(const std::string& arch, Selector selector);

}  // namespace harrow::scheduler
