#pragma once

#include <string>

#include "common/base/names.h"
#include "harrow/v1/types.pb.h"

// A device as a run's `runner` and an expectation's labels see it.
namespace harrow {

// The fact that names an agent's container engine.
inline constexpr const char* kContainersFact = "containers";

// Narrows what a run wants to agents that have one.
void WantContainers(google::protobuf::Map<std::string, v1::ValueList>& wanted);

// It is `yes` for agents that can run suites with `source`, `discover` or `selects`.
inline constexpr const char* kDiscoveryFact = "can_discover";
void WantDiscovery(google::protobuf::Map<std::string, v1::ValueList>& wanted);

// Its own facts, over its agent's labels.
Values FactsOf(const std::string& agent, const Values& labels, const v1::Device& device);

// Whether each wanted fact has one of its values.
bool HasFacts(const Values& facts, const google::protobuf::Map<std::string, v1::ValueList>& wanted);

}  // namespace harrow
