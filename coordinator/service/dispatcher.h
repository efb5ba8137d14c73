#pragma once

#include <grpcpp/server_context.h>
#include <grpcpp/support/server_callback.h>

#include <functional>
#include <future>
#include <memory>
#include <string>

#include "coordinator/api/call.h"
#include "coordinator/api/farm.h"
#include "coordinator/auth/rate_limit.h"
#include "coordinator/auth/tokens.h"

namespace harrow::service {

// The secret in the call's `authorization` header, which may hold a whole token. Empty if there is none.
std::string SecretOf(const grpc::CallbackServerContext& context);

// Takes calls off gRPC's threads, which must never block, checks their tokens, and turns exceptions into statuses.
class Dispatcher {
 public:
  // A token names the port, which may not be known until the server listens. Calls wait for `identity`.
  Dispatcher(api::Farm& farm, std::shared_future<auth::Identity> identity, auth::RateLimit& rate_limit);
  ~Dispatcher();

  api::Farm& farm() { return farm_; }

  // Answers a unary call with `handler`, if the caller has the role. What it writes goes in the audit trail.
  template <typename Request, typename Response>
  grpc::ServerUnaryReactor* Serve(grpc::CallbackServerContext* context, v1::Role role, const Request* request,
                                  Response* response, Response (*handler)(const api::Call&, const Request&)) {
    return Answer(context, [=, this] {
      *response = handler(api::Call(farm_, identity_.get(), SecretOf(*context), role, *request), *request);
    });
  }

  // Runs `work` on a worker, and finishes the call with how it went.
  grpc::ServerUnaryReactor* Answer(grpc::CallbackServerContext* context, std::function<void()> work);

  // Counts the call against its token's rate. It does not block, so a flood never reaches the workers.
  grpc::Status Admit(grpc::CallbackServerContext& context);

  void Post(std::function<void()> work);

 private:
  struct Workers;

  api::Farm& farm_;
  std::shared_future<auth::Identity> identity_;
  auth::RateLimit& rate_limit_;
  std::unique_ptr<Workers> workers_;
};

grpc::Status StatusOf(const Error& error);
grpc::Status StatusOf(const std::function<void()>& work);

}  // namespace harrow::service
