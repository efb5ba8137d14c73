#pragma once

#include <absl/time/time.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>

#include "common/error.h"
#include "common/token.h"

namespace harrow {

// Above the largest suite folder, with room for the job that carries it.
inline constexpr int kMaxMessageBytes = 64 << 20;

// A TLS connection of its own to the token's coordinator. Every call on it carries the token's secret.
std::shared_ptr<grpc::Channel> Connect(const Token& token);

// Throws the Error that a failed call stands for.
void CheckCall(const grpc::Status& status);

// Whether the coordinator was out of reach, so that the same call may work later.
bool IsOutage(const Error& error);

// Makes one unary call.
template <typename Stub, typename Request, typename Response>
Response Call(Stub& stub, grpc::Status (Stub::*method)(grpc::ClientContext*, const Request&, Response*),
              const Request& request, absl::Duration timeout = absl::Minutes(5)) {
  grpc::ClientContext context;
  context.set_deadline(std::chrono::system_clock::now() + absl::ToChronoMilliseconds(timeout));
  Response response;
  CheckCall((stub.*method)(&context, request, &response));
  return response;
}

// gRPC logs on its own what we report better. Call this first in main; GRPC_VERBOSITY overrides it.
void SilenceGrpc();

}  // namespace harrow
