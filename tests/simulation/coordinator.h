#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "coordinator/engine/event_loop.h"
#include "tests/simulation/connection.h"
#include "tests/simulation/referee.h"

namespace harrow::simulation {

// The coordinator's own event loop, on a machine whose clock is simulated and whose commits can be cut short.
class Coordinator : private engine::Machine {
 public:
  Coordinator(World& world, const Weather& weather, store::Database& db, Referee& referee);

  void Start();

  // Null while the coordinator is down.
  std::shared_ptr<Connection> Accept(const Route& route, Connection::End<v1::WorkResponse> agent);

  // These are repeated, as the CLI would, until they are committed.
  void Submit(const JobPlan& job);
  void Cancel(JobId job);

 private:
  struct Event {
    std::function<void(engine::Transaction&)> apply;
    std::function<void()> done = [] {};
    std::function<void()> lost = [] {};
  };

  absl::Time Now() override { return world_.now(); }
  absl::Time SteadyNow() override { return world_.now(); }
  AttemptId NewAttemptId() override { return world_.NewId(); }
  void Commit(store::Database& db) override;

  void Post(Event event);
  void Receive(const std::shared_ptr<Connection>& connection, const v1::WorkRequest& request);
  void KeepTicking();
  void RunBatch();
  void Crash(std::string_view what);
  // The action does nothing if the coordinator has crashed in between.
  void Later(absl::Duration delay, std::function<void()> action);

  World& world_;
  const Weather& weather_;
  store::Database& db_;
  Referee& referee_;

  int life_ = 0;
  // Null while it is down.
  std::unique_ptr<engine::EventLoop> loop_;
  std::vector<Event> queue_;
  std::vector<std::shared_ptr<Connection>> connections_;
  int64_t changes_seen_ = 0;
  // What the last Commit came to.
  bool is_durable_ = true;
  bool is_crashing_ = false;
};

}  // namespace harrow::simulation
