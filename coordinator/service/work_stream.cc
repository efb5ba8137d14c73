#include "coordinator/service/work_stream.h"

#include <algorithm>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "coordinator/engine/agent_link.h"
#include "coordinator/engine/engine.h"

namespace harrow::service {
namespace {

// Keeps one read and at most one write in flight. The engine may hold on to it after gRPC has let go.
class WorkStream final : public WorkReactor, public engine::AgentLink {
 public:
  explicit WorkStream(engine::Engine& engine) : engine_(engine) {}

  void Start(const std::shared_ptr<WorkStream>& self, Dispatcher& dispatcher,
             const grpc::CallbackServerContext& context) {
    self_ = self;
    secret_ = SecretOf(context);
    dispatcher.Post([self, &dispatcher] {
      const grpc::Status status =
          StatusOf([&] { self->agent_ = dispatcher.farm().Authorize(self->secret_, v1::ROLE_AGENT).name; });
      status.ok() ? self->ReadNext() : self->End(status);
    });
  }

  void Send(std::vector<v1::WorkResponse> messages) override {
    const std::lock_guard lock(mutex_);
    if (ending_) return;
    const bool is_writing = !outbox_.empty();
    std::ranges::move(messages, std::back_inserter(outbox_));
    if (!is_writing) WriteNext();
  }

  void Close(const Error& reason) override { End(StatusOf(reason)); }

 private:
  void ReadNext() {
    const std::lock_guard lock(mutex_);
    if (!ending_) StartRead(&request_);
  }

  // Called with the mutex held.
  void WriteNext() {
    if (outbox_.empty()) return;
    // Never the stream's first write, the Welcome: that one completes only once it has been sent, so the next would
    // never push it out.
    grpc::WriteOptions options;
    if (outbox_.size() > 1 && !outbox_.front().has_welcome()) options.set_buffer_hint();
    StartWrite(&outbox_.front(), options);
  }

  void End(const grpc::Status& status) {
    const std::lock_guard lock(mutex_);
    if (ending_) return;
    ending_ = status;
    if (outbox_.empty()) Finish(status);
  }

  void OnReadDone(bool ok) override {
    if (!ok) {
      End(grpc::Status::OK);
    } else if (request_.has_hello() == std::exchange(has_greeted_, true)) {
      Close(InvalidInput("a stream's first request is a Hello, and only its first"));
    } else {
      engine_.Receive(agent_, secret_, self_, std::move(request_));
      ReadNext();
    }
  }

  void OnWriteDone(bool ok) override {
    const std::lock_guard lock(mutex_);
    outbox_.pop_front();
    if (!ok && !ending_) ending_ = grpc::Status::CANCELLED;
    if (ending_) {
      Finish(*ending_);
    } else {
      WriteNext();
    }
  }

  void OnDone() override {
    // Waits for the thread that called Finish to let go of the mutex.
    const std::shared_ptr<WorkStream> self = [&] {
      const std::lock_guard lock(mutex_);
      return std::move(self_);
    }();
    if (has_greeted_) engine_.StreamEnded(agent_, self);
  }

  engine::Engine& engine_;
  std::shared_ptr<WorkStream> self_;
  std::string agent_;
  std::string secret_;
  v1::WorkRequest request_;
  bool has_greeted_ = false;

  std::mutex mutex_;
  std::deque<v1::WorkResponse> outbox_;  // Guarded by mutex_. The first is being written.
  std::optional<grpc::Status> ending_;   // Guarded by mutex_.
};

}  // namespace

WorkReactor* StartWorkStream(Dispatcher& dispatcher, const grpc::CallbackServerContext& context) {
  const auto stream = std::make_shared<WorkStream>(dispatcher.farm().engine);
  stream->Start(stream, dispatcher, context);
  return stream.get();
}

}  // namespace harrow::service
