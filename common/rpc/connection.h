#pragma once

#include <absl/time/time.h>
#include <grpcpp/channel.h>
#include <grpcpp/client_context.h>

#include <memory>

#include "common/base/error.h"
#include "common/rpc/token.h"

namespace harrow {

// A TLS connection of its own to the token's coordinator. Every call on it carries the token's secret.
std::shared_ptr<grpc::Channel> Connect(const Token& token);

// Throws the Error that a failed call stands for.
void CheckCall(const grpc::Status& status);

// Whether the coordinator was out of reach, so that the same call may work later.
bool IsOutage(const Error& error);

// The pause between two tries of a call. Sleeping would not do: a channel gets on with reconnecting only while some
// thread waits on it, and a handshake that stalls is not given up for 20 seconds.
void PauseForReconnection(grpc::Channel& channel);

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

// Call this first in main. It also silences gRPC, which logs what we report better, unless GRPC_VERBOSITY is set.
void SetUpGrpc();

}  // namespace harrow
