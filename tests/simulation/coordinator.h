#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "coordinator/farm/live.h"
#include "tests/simulation/connection.h"
#include "tests/simulation/referee.h"

namespace harrow::simulation {

// The real farm, scheduler and store. Only farm::EventLoop is replaced, because it has a thread and reads clocks; a
// batch here takes the same steps in the same order. A commit is the release of a savepoint, and a crash is a rollback
// and the loss of the Live.
class Coordinator {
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
    std::function<void(farm::Live&)> apply;
    std::function<void()> done = [] {};
    std::function<void()> lost = [] {};
  };

  void Post(Event event);
  void Receive(const std::shared_ptr<Connection>& connection, const v1::WorkRequest& request);
  void KeepTicking();
  void RunBatch(bool is_tick_due);
  void Begin();
  void Commit(const std::vector<Event>& events);
  void Crash(std::string_view what);
  // The action does nothing if the coordinator has crashed in between.
  void Later(absl::Duration delay, std::function<void()> action);

  World& world_;
  const Weather& weather_;
  store::Database& db_;
  Referee& referee_;
  int life_ = 0;
  bool is_up_ = false;
  std::unique_ptr<farm::Live> live_;
  std::vector<Event> queue_;
  std::vector<std::shared_ptr<Connection>> connections_;
  int64_t changes_seen_ = 0;
};

}  // namespace harrow::simulation
