#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <functional>
#include <future>
#include <memory>
#include <string>

#include "coordinator/farm/access.h"
#include "coordinator/farm/rate_limit.h"

namespace harrow::service {

// Takes calls off gRPC's threads, which must never block, checks their tokens, and turns exceptions into statuses.
class Dispatcher {
 public:
  // A token names the port, which may not be known until the server listens. Calls wait for `identity`.
  Dispatcher(farm::Farm& farm, std::shared_future<farm::Identity> identity, farm::RateLimit& rate_limit);
  ~Dispatcher();

  farm::Farm& farm() { return farm_; }

  // Answers a unary call with `handler`, if the caller has the role. What it writes goes in the audit trail.
  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Serve(grpc::CallbackServerContext* context, v1::Role role, const Request* request,
                                  Response* response, Response (*handler)(const farm::Call&, const Request&)) {
    return Answer(context, [=, this] {
      Handle(*context, role, *request, [&](const farm::Call& call) { *response = handler(call, *request); });
    });
  }

  // Runs `work` on a worker, and finishes the call with how it went.
  grpc::ServerUnaryReactor* Answer(grpc::CallbackServerContext* context, std::function<void()> work);

  // Counts the call against its token's rate. It does not block, so a flood never reaches the workers.
  grpc::Status Admit(const grpc::CallbackServerContext& context);

  void Post(std::function<void()> work);

  // Blocks, so only for workers.
  farm::Caller Authorize(const grpc::CallbackServerContext& context, v1::Role role);

 private:
  struct Workers;

  void Handle(const grpc::CallbackServerContext& context, v1::Role role, const google::protobuf::Message& request,
              const std::function<void(const farm::Call&)>& handler);

  farm::Farm& farm_;
  std::shared_future<farm::Identity> identity_;
  farm::RateLimit& rate_limit_;
  std::unique_ptr<Workers> workers_;
};

// The secret in the call's `authorization` header, which may hold a whole token. Empty if there is none.
std::string SecretOf(const grpc::CallbackServerContext& context);

grpc::Status StatusOf(const Error& error);
grpc::Status StatusOf(const std::function<void()>& work);

}  // namespace harrow::service
