#pragma once

#include <string>
#include <vector>

#include "common/base/names.h"
#include "harrow/storage/v1/plan.pb.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::scheduler {

using Selector = storage::v1::Selector;

// One device as a run's `runner` sees it: its own facts over its agent's labels.
struct DeviceFacts {
  std::string id;
  Values facts;

  bool IsCpuSlot() const { return facts.at("vendor") == "cpu"; }
  // Whether it has the same model and driver, so that it should give the same results.
  bool IsLike(const DeviceFacts& other) const;
};

DeviceFacts FactsOf(const std::string& agent, const Values& labels, const v1::Device& device);
std::vector<DeviceFacts> FactsOf(const std::string& agent, const v1::Hello& hello);

bool Matches(const Selector& selector, const DeviceFacts& device);

// The architectures that could take a run, in order of name. Unless the selector names a vendor or an architecture,
// CPU slots count only when no GPU fits.
Names ArchitecturesFor(const Selector& selector, const std::vector<DeviceFacts>& devices);

Selector PinnedTo(const std::string& arch, Selector selector);

}  // namespace harrow::scheduler
