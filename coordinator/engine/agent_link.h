#pragma once

#include <vector>

#include "common/base/error.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::engine {

// The coordinator's end of one agent's stream. Calls never block, and do nothing once the stream has ended.
class AgentLink {
 public:
  virtual ~AgentLink() = default;

  virtual void Send(std::vector<v1::WorkResponse> messages) = 0;
  virtual void Close(const Error& reason) = 0;
};

}  // namespace harrow::engine
