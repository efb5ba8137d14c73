#include "cli/client/client.h"

#include <absl/functional/function_ref.h>
#include <absl/strings/numbers.h>
#include <absl/strings/strip.h>
#include <absl/time/clock.h>

#include <optional>

#include "cli/client/credentials.h"
#include "cli/client/interrupt.h"
#include "cli/output/terminal.h"
#include "common/base/times.h"
#include "common/program/version.h"
#include "common/rpc/connection.h"
#include "common/rpc/limits.h"
#include "common/rpc/trailers.h"
#include "harrow/v1/admin.grpc.pb.h"
#include "harrow/v1/farm.grpc.pb.h"

namespace harrow::cli {
namespace {

constexpr absl::Duration kMaxOutage = absl::Minutes(15);

void CheckRequestSize(const google::protobuf::Message& request) {
  if (const size_t bytes = request.ByteSizeLong(); bytes > kMaxRequestBytes) {
    throw InvalidInput("this takes {} MiB, and the coordinator accepts {} MiB at once; split it", (bytes >> 20) + 1,
                       kMaxRequestBytes >> 20);
  }
}

// These calls go through all the coordinator's files.
absl::Duration TimeoutFor(const google::protobuf::Message& request) {
  const bool is_long = request.GetDescriptor() == v1::CreateBackupRequest::descriptor() ||
                       request.GetDescriptor() == v1::CheckIntegrityRequest::descriptor() ||
                       request.GetDescriptor() == v1::DeleteJobRequest::descriptor();
  return is_long ? absl::Hours(24) : absl::Minutes(5);
}

std::optional<absl::Duration> RetryAfter(const grpc::ClientContext& context) {
  const auto& trailers = context.GetServerTrailingMetadata();
  const auto found = trailers.find(kRetryAfterTrailer);
  uint32_t milliseconds = 0;
  if (found == trailers.end() || !absl::SimpleAtoi({found->second.data(), found->second.size()}, &milliseconds)) {
    return std::nullopt;
  }
  return absl::Milliseconds(milliseconds);
}

}  // namespace

struct Client::Connection {
  explicit Connection(const Credentials& credentials)
      : address(credentials.token.address),
        is_local(credentials.is_for_local_farm),
        channel(Connect(credentials.token)),
        farm(channel),
        admin(channel) {}

  void Invoke(const google::protobuf::Message& request,
              absl::FunctionRef<grpc::Status(grpc::ClientContext*)> send) const {
    CheckRequestSize(request);
    const absl::Time give_up = SteadyNow() + retry_for;
    for (bool has_warned = false; true;) {
      grpc::ClientContext context;
      context.set_deadline(absl::ToChronoTime(absl::Now() + TimeoutFor(request)));
      const grpc::Status status = send(&context);
      if (status.ok()) return;

      const bool may_retry = SteadyNow() < give_up && !WasInterrupted();
      if (const std::optional<absl::Duration> delay = RetryAfter(context); delay && may_retry) {
        Pause(*delay);
        continue;
      }
      try {
        CheckCall(status);
      } catch (const Error& error) {
        if (error.code() == absl::StatusCode::kUnimplemented) throw UnknownCall(request.GetDescriptor()->name());
        if (!IsOutage(error)) throw;
        if (!may_retry) throw context.GetServerTrailingMetadata().contains(kVersionTrailer) ? error : Explained(error);
      }
      if (!std::exchange(has_warned, true)) {
        Note(fmt::format("Lost the coordinator at {}; trying again for {}.", address, HumanDuration(retry_for)));
      }
      PauseForReconnection(*channel);
    }
  }

  // In short steps, so that an interrupt can end it early.
  void Pause(absl::Duration at_least) const {
    const absl::Time end = SteadyNow() + at_least;
    do {
      PauseForReconnection(*channel);
    } while (SteadyNow() < end && !WasInterrupted());
  }

  Error UnknownCall(const std::string& request) const {
    const std::string call(absl::StripSuffix(request, "Request"));
    return {absl::StatusCode::kUnimplemented,
            fmt::format("the coordinator at {} does not know the call {}, so it is older than this `harrow` ({}); "
                        "upgrade it",
                        address, call, kVersion)};
  }

  Error Explained(const Error& outage) const {
    const std::string_view detail = outage.what();
    if (is_local) return Unavailable("the local farm is not running; start it with `harrow up`");
    if (detail.find("handshake") != std::string_view::npos) {
      return Unavailable(
          "what answers at {} is not the coordinator that issued this token; get a new token from its admin", address);
    }
    const std::string_view cause = detail.substr(std::min(detail.rfind(": ") + 2, detail.size()));
    return Unavailable("cannot reach the coordinator at {} ({}); check that it runs, and that this host can reach it",
                       address, detail.find(": ") == std::string_view::npos ? detail : cause);
  }

  std::string address;
  bool is_local;
  absl::Duration retry_for;
  std::shared_ptr<grpc::Channel> channel;
  v1::FarmService::Stub farm;
  v1::AdminService::Stub admin;
};

Client::Client() : connection_(std::make_unique<Connection>(FindCredentials())) {}

Client::Client(const Token& token) : connection_(std::make_unique<Connection>(Credentials{.token = token})) {}

Client::~Client() = default;

void Client::EnableRetries() { connection_->retry_for = kMaxOutage; }

#define HARROW_DEFINE_CALL(stub, Name)                                                                               \
  v1::Name##Response Client::Call(const v1::Name##Request& request) {                                                \
    v1::Name##Response response;                                                                                     \
    connection_->Invoke(                                                                                             \
        request, [&](grpc::ClientContext* context) { return connection_->stub.Name(context, request, &response); }); \
    return response;                                                                                                 \
  }
#define HARROW_DEFINE_FARM_CALL(Name) HARROW_DEFINE_CALL(farm, Name)
#define HARROW_DEFINE_ADMIN_CALL(Name) HARROW_DEFINE_CALL(admin, Name)
HARROW_FARM_CALLS(HARROW_DEFINE_FARM_CALL)
HARROW_ADMIN_CALLS(HARROW_DEFINE_ADMIN_CALL)

v1::Job Client::GetJob(const std::string& job) {
  v1::GetJobRequest request;
  request.set_job(job);
  return Call(request).job();
}

std::vector<v1::Attempt> AllAttempts(Client& client, const v1::ListAttemptsRequest& request) {
  std::vector<v1::Attempt> attempts;
  client.ForEachPage(request, [&](const auto& page) {
    attempts.insert(attempts.end(), page.attempts().begin(), page.attempts().end());
  });
  return attempts;
}

}  // namespace harrow::cli
