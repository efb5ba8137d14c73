#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "coordinator/engine/live.h"
#include "coordinator/engine/meters.h"
#include "coordinator/engine/timeouts.h"
#include "coordinator/engine/transaction.h"

namespace harrow::engine {

// How often the loop looks for what has run out of time. It needs a batch that often, even an empty one.
inline constexpr absl::Duration kTickInterval = absl::Milliseconds(100);

struct Event {
  std::function<void(Transaction&)> apply;
  // Called after the commit, with the reason if the event did not take effect.
  std::function<void(const std::optional<Error>&)> done = [](const auto&) {};
};

enum class JobEvent : std::uint8_t { kAdmitted, kEnded };
// Called in the transaction in which that happens.
using JobListener = std::function<void(Transaction&, JobId, JobEvent)>;

// All that the loop takes from the machine. The simulation has its own.
class Machine {
 public:
  virtual ~Machine() = default;

  // The calendar's time for records, and one that never jumps for leases.
  virtual absl::Time Now() = 0;
  virtual absl::Time SteadyNow() = 0;
  virtual AttemptId NewAttemptId() = 0;
  virtual void Commit(store::Database& db) = 0;
};

// Events in, one commit, messages out. It has no thread: one thread at a time drives it.
class EventLoop {
 public:
  struct Batch {
    std::vector<JobId> ended_jobs;
    Readings readings;
  };

  EventLoop(store::Database& db, Machine& machine, const Timeouts& timeouts, JobListener listener,
            Names private_folders = {});
  ~EventLoop();

  // Applies the events in one transaction, assigns work, and commits. Only then do answers and messages go out.
  //
  // If the batch cannot be stored, every event is refused, the loop is Reset, and the failure is thrown on.
  Batch Run(const std::vector<Event>& events);

  // Ends every stream, and forgets what is in memory. The next batch starts again from the database.
  void Reset(const Error& reason);

 private:
  void Begin();
  std::optional<Error> Apply(const Event& event);
  void Tick();

  store::Database& db_;
  Machine& machine_;
  Timeouts timeouts_;
  JobListener listener_;
  Names private_folders_;
  std::unique_ptr<Live> live_;
  absl::Time last_tick_;
};

}  // namespace harrow::engine
