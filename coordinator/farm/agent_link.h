#pragma once

#include "common/error.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::farm {

// The coordinator's end of one agent's stream. Calls never block, and do nothing once the stream has ended.
class AgentLink {
 public:
  virtual ~AgentLink() = default;

  virtual void Send(v1::WorkResponse message) = 0;
  virtual void Close(const Error& reason) = 0;
};

}  // namespace harrow::farm
