#pragma once

#include <condition_variable>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <thread>
#include <vector>

#include "coordinator/farm/farm.h"
#include "coordinator/farm/live.h"
#include "coordinator/store/reserve.h"

namespace harrow::farm {

struct Event {
  std::function<void(Live&)> apply;
  // Called after the commit, with the reason if the event did not take effect.
  std::function<void(const std::optional<Error>&)> done = [](const auto&) {};
  // Otherwise it is spared a savepoint, which copies each page that it changes, and an Error fails the whole batch.
  bool may_refuse = true;
};

// The thread behind Farm: batches of events in, one commit each, effects out.
class EventLoop {
 public:
  EventLoop(const fs::path& database, const Patience& patience, const store::Reserve& reserve, Meters& meters);
  ~EventLoop() { Stop(); }

  void Post(Event event);
  void AwaitJob(JobWait wait);
  void Stop();

 private:
  struct Waiter {
    absl::Time deadline;
    JobWait wait;
  };

  void Run();
  void RunBatch(const std::vector<Event>& events);
  Live& Begin();
  void Tick(Live& live);
  void ReviewWaiters(Live& live);
  void Commit();
  void DropLiveState(const Error& reason);

  store::Database db_;
  Patience patience_;
  const store::Reserve& reserve_;
  Meters& meters_;
  std::unique_ptr<Live> live_;
  std::multimap<JobId, Waiter> waiters_;
  absl::Time last_tick_;
  absl::Time last_review_;
  std::string last_failure_;

  std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<Event> queue_;  // Guarded by mutex_.
  bool stopping_ = false;     // Guarded by mutex_.
  std::thread thread_;
};

}  // namespace harrow::farm
