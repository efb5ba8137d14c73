#pragma once

#include <absl/time/time.h>

#include <functional>
#include <memory>
#include <string>
#include <type_traits>

#include "common/base/files.h"
#include "common/model/ids.h"
#include "coordinator/farm/agent_link.h"
#include "coordinator/farm/patience.h"

namespace harrow::store {
class Blobs;
class Database;
class Logs;
class Reserve;
}  // namespace harrow::store

namespace harrow::farm {

class Forecaster;
struct Live;
class Meters;
struct UpkeepSettings;
class Upkeep;

// What a caller is doing, as the audit trail will have it.
struct Deed {
  std::string actor;
  std::string action;
  std::string subject;
  std::string detail;
};

// A caller who waits for a job to end. Neither function may block.
struct JobWait {
  JobId job = 0;
  absl::Duration timeout;
  // Of the caller's token.
  std::string secret;
  std::function<bool()> has_left;
  std::function<void()> wake;
};

// Owns the data directory and the one thread that changes anything. That thread takes every event that is waiting,
// applies them in one transaction, assigns work, and commits. Only then do answers and messages go out, so nothing is
// acknowledged or assigned that a crash could undo, and a busy farm shares each sync among many events.
//
// Any thread may call.
class Farm {
 public:
  Farm(const fs::path& data, const Patience& patience, const UpkeepSettings& upkeep);
  ~Farm();

  // The same farm, except that each Write also puts the deed, as it then stands, in the audit trail. Handlers are given
  // only this, so that none can forget.
  Farm Recording(const Deed& deed) const;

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

  // These two return at once. `secret` is the credential that the stream was opened with.
  void Receive(const std::string& agent, const std::string& secret, const std::shared_ptr<AgentLink>& link,
               v1::WorkRequest request);
  void StreamEnded(const std::string& agent, const std::shared_ptr<AgentLink>& link);

  // Calls `wake` once: when the job has ended, the timeout has passed, the caller has left or lost its token, or the
  // farm can no longer tell.
  void AwaitJob(JobWait wait);

  // Commits what is waiting, ends every stream and wait, and refuses later events.
  void Stop();

  const store::Logs& logs() const;
  const store::Blobs& blobs() const;
  const store::Reserve& reserve() const;
  Upkeep& upkeep() const;
  Forecaster& forecaster() const;
  const Meters& meters() const;

 private:
  struct Parts;

  Farm(std::shared_ptr<Parts> parts, const Deed& deed);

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

  std::shared_ptr<Parts> parts_;
  const Deed* deed_ = nullptr;
};

}  // namespace harrow::farm
