#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "agent/link/pace.h"
#include "agent/link/retry.h"
#include "agent/storage/attempt_folder.h"
#include "common/base/error.h"
#include "common/rpc/token.h"
#include "common/supervision/stop_flag.h"
#include "harrow/v1/agent.grpc.pb.h"

namespace harrow::agent {

// How much of an attempt's log the coordinator has.
struct LogCursor {
  std::mutex mutex;
  // Both guarded by mutex. Once the log has been delivered, its file may become another attempt's.
  uint64_t offset = 0;
  bool is_delivered = false;
};

// The `error` that stands in for a report that could not be delivered. After a rejection it is final, since another
// attempt would fare no better.
v1::Report Undeliverable(const v1::Report& report, const Error& reason);

// Moves logs, cases and blobs, on a connection of its own. Any thread may call.
class Transfers {
 public:
  // `timeout` is how long an attempt waits for room on the coordinator.
  Transfers(const Token& credential, absl::Duration timeout);

  // Sends what a running attempt has printed since the last call. It tries once, and a failure can wait for the next.
  // Returns whether that was so much that the next should follow at once.
  bool ForwardLog(const AttemptFolder& folder, LogCursor& cursor);

  // The next two wait for a coordinator that is unreachable until `stop`, and then throw.

  // Sends all that must arrive before the report, and returns the report as it should travel on the stream.
  v1::Report Deliver(const AttemptFolder& folder, LogCursor& cursor, v1::Report report, const StopFlag& stop);

  // Streams a blob into a new file, and checks it against its digest.
  void Fetch(const AttemptId& attempt, const std::string& digest, const fs::path& path, mode_t mode,
             const StopFlag& stop);
  // See v1::AgentService::PinImage.
  std::string PinImage(const v1::Assignment& assignment, const std::string& reference, const StopFlag& stop);

 private:
  // Sends the piece of `file` that starts at the request's offset, and returns how much the coordinator has.
  template <typename Request, typename Send>
  uint64_t SendPiece(const File& file, Request& request, const Send& send);
  void SendLog(const AttemptFolder& folder, uint64_t& offset, bool is_whole);
  void SendArtifact(const AttemptFolder& folder, const v1::Artifact& artifact, Retrier& retrier);
  void SendCases(v1::Report& report, Retrier& retrier);

  std::shared_ptr<grpc::Channel> channel_;
  v1::AgentService::Stub stub_;
  absl::Duration timeout_;
  Pace pace_;
};

}  // namespace harrow::agent
