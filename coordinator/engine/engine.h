#pragma once

#include <condition_variable>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "coordinator/engine/agent_link.h"
#include "coordinator/engine/event_loop.h"
#include "coordinator/engine/job_waits.h"
#include "coordinator/engine/meters.h"
#include "coordinator/engine/timeouts.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/store/access/audit.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/files/blobs.h"

namespace harrow::engine {

// The one thread that changes anything. It takes every event that is waiting, and gives them to the EventLoop as one
// batch. So nothing is acknowledged or assigned that a crash could undo, and a busy farm shares each sync among many
// events.
//
// Any thread may call.
class Engine {
 public:
  // Agents are told to hide `private_folders` from their tasks. Throws if the database cannot be loaded.
  Engine(store::DataDirectory& data, const Timeouts& timeouts, JobListener listener, Names private_folders);
  ~Engine() { Stop(); }

  // Runs `change(Transaction&)` as an event, and waits for its commit. Throws if it was refused. `audit` is stored
  // with the change, as it stands afterwards.
  template <typename Change>
  auto Write(const Change& change, const store::AuditRecord* audit = nullptr) {
    using Result = std::invoke_result_t<const Change&, Transaction&>;
    if constexpr (std::is_void_v<Result>) {
      CommitAndWait(change, audit);
    } else {
      Result result{};
      CommitAndWait([&](Transaction& tx) { result = change(tx); }, audit);
      return result;
    }
  }

  // Returns at once, for a change whose loss would do no harm.
  void WriteLater(std::function<void(Transaction&)> change) { Post({.apply = std::move(change)}); }
  // See Database::Compact. Nothing else is stored meanwhile.
  void Compact();

  // These two return at once. `secret` is the credential that the stream was opened with.
  void Receive(const std::string& agent, const std::string& secret, const std::shared_ptr<AgentLink>& link,
               v1::WorkRequest request);
  void StreamEnded(const std::string& agent, const std::shared_ptr<AgentLink>& link);

  // Calls `wake` once: when the job has ended, the timeout has passed, the caller has left or lost its token, or the
  // engine can no longer tell.
  void AwaitJob(JobWait wait);

  // Commits what is waiting, ends every stream and wait, and refuses later events.
  void Stop();

  // Why nothing is being stored, if the thread is stuck or all its commits fail.
  std::optional<std::string> Outage() const;
  const Meters& meters() const { return meters_; }

 private:
  void CommitAndWait(absl::FunctionRef<void(Transaction&)> change, const store::AuditRecord* audit);
  void Post(Event event);
  void Run();
  void RunBatch(const std::vector<Event>& events);

  const store::Blobs& blobs_;
  store::Database& writer_;
  Meters meters_;

  // Only for the thread.
  std::unique_ptr<Machine> machine_;
  EventLoop loop_;
  JobWaits waits_;
  std::string last_failure_;

  mutable std::mutex mutex_;
  std::condition_variable posted_;
  std::vector<Event> queue_;  // Guarded by mutex_.
  bool stopping_ = false;     // Guarded by mutex_.
  absl::Time last_commit_;    // Guarded by mutex_. By the steady clock, and also of an empty batch.
  std::thread thread_;
};

}  // namespace harrow::engine
