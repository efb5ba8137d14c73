#pragma once

#include <functional>
#include <memory>
#include <string>

#include "coordinator/engine/agent_link.h"
#include "tests/simulation/scenario.h"

namespace harrow::simulation {

// The way between one host and the coordinator. A partition can block either direction, or both.
struct Route {
  std::string agent;
  absl::Time up_blocked_until;
  absl::Time down_blocked_until;
};

// One Work stream. As over TCP, each direction keeps its order and loses only a tail, and the two ends learn of a break
// at different times. Separate streams keep no order, so an old one's messages can arrive after a new one's.
class Connection final : public engine::AgentLink, public std::enable_shared_from_this<Connection> {
 public:
  template <typename Message>
  struct End {
    std::function<void(const std::shared_ptr<Connection>&, const Message&)> on_message;
    std::function<void(const std::shared_ptr<Connection>&, const Error&)> on_end;
  };

  Connection(World& world, const Weather& weather, const Route& route, End<v1::WorkRequest> coordinator,
             End<v1::WorkResponse> agent);

  const std::string& agent() const { return route_.agent; }
  bool was_closed() const { return was_closed_; }

  // From the agent.
  void Request(const v1::WorkRequest& request);
  // From the coordinator.
  void Send(std::vector<v1::WorkResponse> messages) override;
  void Close(const Error& reason) override;
  // From the network, or because an end has died.
  void Break();

 private:
  template <typename Message>
  struct Lane {
    End<Message> end;
    const absl::Time& blocked_until;
    absl::Time last_arrival;
    bool is_sealed = false;
    bool has_ended = false;
  };

  template <typename Message>
  absl::Time NextArrival(Lane<Message>& lane);
  template <typename Message>
  void Carry(Lane<Message>& lane, const Message& message, bool may_duplicate);
  template <typename Message>
  void Seal(Lane<Message>& lane, absl::Time noticed, const Error& reason);

  World& world_;
  const Weather& weather_;
  const Route& route_;
  std::string name_;
  Lane<v1::WorkRequest> up_;
  Lane<v1::WorkResponse> down_;
  bool was_closed_ = false;
};

}  // namespace harrow::simulation
