#pragma once

#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "common/files.h"
#include "common/ids.h"
#include "coordinator/farm/agent_link.h"
#include "coordinator/farm/patience.h"

namespace harrow::store {
class Blobs;
class Database;
class Logs;
}  // namespace harrow::store

namespace harrow::farm {

struct Live;

// Owns the data directory and the one thread that changes anything. That thread takes every event that is waiting,
// applies them in one transaction, assigns work, and commits. Only then do answers and messages go out, so nothing is
// acknowledged or assigned that a crash could undo, and a busy farm shares each sync among many events.
//
// Any thread may call.
class Farm {
 public:
  Farm(const fs::path& data, const Patience& patience);
  ~Farm();

  // Runs `query(store::Database&)` on this thread, on a read-only snapshot.
  template <typename Query>
  auto Read(const Query& query) {
    return Returning<store::Database&>(query, [&](const auto& f) { OnSnapshot(f); });
  }

  // Runs `change(Live&)` as an event, and waits for its commit. It may throw an Error to refuse, but only before it
  // has touched anything other than the database.
  template <typename Change>
  auto Write(const Change& change) {
    return Returning<Live&>(change, [&](const auto& f) { CommitAndWait(f); });
  }

  // These two return at once.
  void Receive(const std::string& agent, const std::shared_ptr<AgentLink>& link, v1::WorkRequest request);
  void StreamEnded(const std::string& agent, const std::shared_ptr<AgentLink>& link);

  // Calls `wake` once, when the job has ended, the timeout has passed, or the farm can no longer tell. It must not
  // block.
  void AwaitJob(JobId job, absl::Duration timeout, std::function<void()> wake);

  // Commits what is waiting, ends every stream and wait, and refuses later events.
  void Stop();

  const store::Logs& logs() const;
  const store::Blobs& blobs() const;

 private:
  struct Parts;

  template <typename Argument, typename Function, typename Runner>
  static auto Returning(const Function& function, const Runner& run) {
    using Result = std::invoke_result_t<const Function&, Argument>;
    if constexpr (std::is_void_v<Result>) {
      run(function);
    } else {
      Result result{};
      run([&](Argument argument) { result = function(argument); });
      return result;
    }
  }

  void OnSnapshot(const std::function<void(store::Database&)>& query);
  void CommitAndWait(const std::function<void(Live&)>& change);

  std::unique_ptr<Parts> parts_;
};

}  // namespace harrow::farm
