#include "common/rpc/connection.h"

#include <absl/synchronization/mutex.h>
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/security/credentials.h>
#include <malloc.h>
#include <openssl/crypto.h>

#include <cstdlib>
#include <thread>

namespace harrow {

std::shared_ptr<grpc::Channel> Connect(const Token& token) {
  grpc::ChannelArguments arguments;
  arguments.SetSslTargetNameOverride(kCertificateName);
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  arguments.SetInt(GRPC_ARG_INITIAL_RECONNECT_BACKOFF_MS, 100);
  arguments.SetInt(GRPC_ARG_MAX_RECONNECT_BACKOFF_MS, 2000);
  // Without pings, a call to a host that lost power would wait for TCP to notice.
  arguments.SetInt(GRPC_ARG_KEEPALIVE_TIME_MS, 20'000);
  arguments.SetInt(GRPC_ARG_HTTP2_MAX_PINGS_WITHOUT_DATA, 0);
  // gRPC would also obey https_proxy, which labs set for their downloads.
  const bool has_proxy = std::getenv("grpc_proxy") != nullptr && !Address::Parse(token.address).IsLoopback();
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, has_proxy ? 1 : 0);
  const auto credentials = grpc::CompositeChannelCredentials(
      grpc::SslCredentials({.pem_root_certs = token.AuthorityPem()}), grpc::AccessTokenCredentials(token.secret));
  return grpc::CreateCustomChannel("dns:///" + token.address, credentials, arguments);
}

void CheckCall(const grpc::Status& status) {
  if (!status.ok()) throw Error(static_cast<absl::StatusCode>(status.error_code()), status.error_message());
}

bool IsOutage(const Error& error) {
  // A connection that breaks in mid-call can end it with any of these.
  return error.code() == absl::StatusCode::kUnavailable || error.code() == absl::StatusCode::kDeadlineExceeded ||
         error.code() == absl::StatusCode::kCancelled || error.code() == absl::StatusCode::kUnknown;
}

void PauseForReconnection(grpc::Channel& channel) {
  const auto end = std::chrono::system_clock::now() + std::chrono::milliseconds(200);
  // It may be connected already, to a coordinator that is shutting down or cannot store anything.
  if (channel.GetState(true) == GRPC_CHANNEL_READY) std::this_thread::sleep_until(end);
  channel.WaitForConnected(end);
}

void SetUpGrpc() {
  // gRPC's threads can outlive main, and OpenSSL would free its state under them.
  OPENSSL_init_crypto(OPENSSL_INIT_NO_ATEXIT, nullptr);
  // Debian's Abseil keeps a graph of every lock that gRPC takes, behind one lock of its own.
  absl::SetMutexDeadlockDetectionMode(absl::OnDeadlockCycle::kIgnore);
  // Logs and blobs travel in messages of 1 MiB. Without these, each copy of each is mapped and faulted in anew.
  mallopt(M_MMAP_THRESHOLD, 4 << 20);
  mallopt(M_TRIM_THRESHOLD, 8 << 20);
  if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
}

}  // namespace harrow
