#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "agent/execution/stop_flag.h"
#include "agent/spool.h"
#include "common/token.h"
#include "harrow/v1/agent.grpc.pb.h"

namespace harrow::agent {

// How much of an attempt's log the coordinator has.
struct LogCursor {
  std::mutex mutex;
  uint64_t offset = 0;  // Guarded by mutex.
};

// Moves logs, cases and blobs, on a connection of its own. Any thread may call.
class Courier {
 public:
  explicit Courier(const Token& credential);

  // Sends what a running attempt has printed since the last call. It tries once, and a failure can wait for the next.
  void ForwardLog(const SpoolEntry& entry, LogCursor& cursor);

  // The next two wait for an unreachable coordinator until `stop`, and then throw.

  // Sends all that must arrive before the report, and returns the report as it should travel on the stream.
  v1::Report Deliver(const SpoolEntry& entry, LogCursor& cursor, v1::Report report, const StopFlag& stop);

  // Streams a blob into a new file, and checks it against its digest.
  void Fetch(const AttemptId& attempt, const std::string& digest, const fs::path& path, mode_t mode,
             const StopFlag& stop);

 private:
  void SendLog(const SpoolEntry& entry, uint64_t& offset, bool is_whole);
  void SendArtifact(const SpoolEntry& entry, const v1::Artifact& artifact, const StopFlag& stop);
  void SendCases(v1::Report& report, const StopFlag& stop);

  std::shared_ptr<grpc::Channel> channel_;
  v1::AgentService::Stub stub_;
};

}  // namespace harrow::agent
