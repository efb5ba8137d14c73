#include "agent/link/stream.h"

namespace harrow::agent {

Stream::Stream(v1::AgentService::Stub& stub) : call_(stub.Work(&context_)), writer_([this] { WriteUntilClosed(); }) {}

Stream::~Stream() {
  if (!writer_.joinable()) return;
  Cancel();
  StopWriting();
}

void Stream::Send(v1::WorkRequest request) {
  const std::lock_guard lock(mutex_);
  outbox_.push_back(std::move(request));
  changed_.notify_one();
}

void Stream::SetHeartbeatInterval(absl::Duration interval) {
  const std::lock_guard lock(mutex_);
  heartbeat_interval_ = interval;
  changed_.notify_one();
}

void Stream::Cancel() { context_.TryCancel(); }

bool Stream::Read(v1::WorkResponse& response) { return call_->Read(&response); }

Error Stream::Finish() {
  StopWriting();
  const grpc::Status status = call_->Finish();
  if (status.ok()) return Unavailable("the coordinator ended the stream");
  return {static_cast<absl::StatusCode>(status.error_code()), status.error_message()};
}

void Stream::StopWriting() {
  {
    const std::lock_guard lock(mutex_);
    is_closed_ = true;
  }
  changed_.notify_one();
  writer_.join();
}

void Stream::WriteUntilClosed() {
  for (bool is_open = true; is_open;) {
    v1::WorkRequest request;
    {
      std::unique_lock lock(mutex_);
      const absl::Duration interval = heartbeat_interval_;
      changed_.wait_for(lock, absl::ToChronoMilliseconds(interval),
                        [&] { return is_closed_ || !outbox_.empty() || heartbeat_interval_ != interval; });
      if (is_closed_) return;
      if (outbox_.empty()) {
        request.mutable_heartbeat();
      } else {
        request = std::move(outbox_.front());
        outbox_.pop_front();
      }
    }
    is_open = call_->Write(request);
  }
}

}  // namespace harrow::agent
