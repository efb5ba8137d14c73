#pragma once

#include <absl/time/time.h>

#include <condition_variable>
#include <deque>
#include <memory>
#include <mutex>
#include <thread>

#include "common/base/error.h"
#include "harrow/v1/agent.grpc.pb.h"

namespace harrow::agent {

// One Work call. A thread of its own writes, so Send never blocks, and sends a heartbeat when nothing else has gone
// out.
class Stream {
 public:
  // Blocks until the call has started or failed.
  explicit Stream(v1::AgentService::Stub& stub);
  ~Stream();

  void Send(v1::WorkRequest request);
  void SetHeartbeatInterval(absl::Duration interval);
  void Cancel();

  // For one thread only. Blocks, and returns false once the call has ended; Finish then says why.
  bool Read(v1::WorkResponse& response);
  Error Finish();

 private:
  void WriteUntilClosed();
  void StopWriting();

  grpc::ClientContext context_;
  std::unique_ptr<grpc::ClientReaderWriter<v1::WorkRequest, v1::WorkResponse>> call_;

  std::mutex mutex_;
  std::condition_variable changed_;
  // All guarded by mutex_.
  std::deque<v1::WorkRequest> outbox_;
  absl::Duration heartbeat_interval_ = absl::Hours(1);
  bool is_closed_ = false;

  std::thread writer_;
};

}  // namespace harrow::agent
