#include "cli/client.h"

#include "cli/home.h"
#include "cli/interrupt.h"
#include "cli/output/terminal.h"
#include "common/base/times.h"
#include "common/program/version.h"
#include "common/rpc/connection.h"
#include "harrow/v1/admin.grpc.pb.h"
#include "harrow/v1/farm.grpc.pb.h"

namespace harrow::cli {
namespace {

constexpr absl::Duration kMaxOutage = absl::Minutes(15);

void CheckRequestSize(const google::protobuf::Message& request) {
  constexpr size_t kMaxRequestBytes = size_t{64} << 20;
  if (const size_t bytes = request.ByteSizeLong(); bytes > kMaxRequestBytes) {
    throw InvalidInput("this takes {} MiB, and the coordinator accepts {} MiB at once; split it", (bytes >> 20) + 1,
                       kMaxRequestBytes >> 20);
  }
}

// Two calls go through all the coordinator's files.
template <typename Request>
absl::Duration TimeoutFor() {
  const bool is_long =
      std::is_same_v<Request, v1::CreateBackupRequest> || std::is_same_v<Request, v1::CheckIntegrityRequest>;
  return is_long ? absl::Hours(24) : absl::Minutes(5);
}

// A full disk has the same code, and is not worth waiting for.
bool IsOverRateLimit(const Error& error) {
  return error.code() == absl::StatusCode::kResourceExhausted &&
         std::string_view(error.what()).starts_with("too many calls");
}

}  // namespace

struct Client::Connection {
  Connection(const Token& token, bool local)
      : address(token.address), is_local(local), channel(Connect(token)), farm(channel), admin(channel) {}

  template <typename Stub, typename Method, typename Request>
  auto Invoke(Stub& stub, Method method, const Request& request) {
    CheckRequestSize(request);
    const absl::Time give_up = SteadyNow() + patience;
    for (bool has_warned = false; true; PauseForReconnection(*channel)) {
      try {
        return harrow::Call(stub, method, request, TimeoutFor<Request>());
      } catch (const Error& error) {
        if (IsOverRateLimit(error) && SteadyNow() < give_up && !WasInterrupted()) continue;
        if (error.code() == absl::StatusCode::kUnimplemented) throw UnknownCall(Request::descriptor()->name());
        if (!IsOutage(error)) throw;
        if (SteadyNow() >= give_up || WasInterrupted()) throw Explained(error);
      }
      if (!std::exchange(has_warned, true)) {
        Note(fmt::format("Lost the coordinator at {}; trying again for {}.", address, HumanDuration(patience)));
      }
    }
  }

  Error UnknownCall(std::string_view request) const {
    request.remove_suffix(std::string_view("Request").size());
    return {absl::StatusCode::kUnimplemented,
            fmt::format("the coordinator at {} does not know the call {}, so it is older than this `harrow` ({}); "
                        "upgrade it",
                        address, request, kVersion)};
  }

  Error Explained(const Error& outage) const {
    const std::string_view detail = outage.what();
    if (detail.starts_with("the coordinator")) return outage;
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
  absl::Duration patience;
  std::shared_ptr<grpc::Channel> channel;
  v1::FarmService::Stub farm;
  v1::AdminService::Stub admin;
};

Client::Client() {
  const std::optional<Token> chosen = ChosenToken();
  const std::optional<Token> token = chosen ? chosen : LocalToken();
  if (!token) {
    throw Unauthenticated(
        "there is no farm to talk to; run `harrow login`, set HARROW_TOKEN, or start one with `harrow up`");
  }
  connection_ = std::make_unique<Connection>(*token, !chosen);
}

Client::Client(const Token& token) : connection_(std::make_unique<Connection>(token, false)) {}

Client::~Client() = default;

void Client::RideOutOutages() { connection_->patience = kMaxOutage; }

#define HARROW_DEFINE_CALL(stub, Service, Name)                                       \
  v1::Name##Response Client::Call(const v1::Name##Request& request) {                 \
    return connection_->Invoke(connection_->stub, &v1::Service::Stub::Name, request); \
  }
#define HARROW_DEFINE_FARM_CALL(Name) HARROW_DEFINE_CALL(farm, FarmService, Name)
#define HARROW_DEFINE_ADMIN_CALL(Name) HARROW_DEFINE_CALL(admin, AdminService, Name)
HARROW_FARM_CALLS(HARROW_DEFINE_FARM_CALL)
HARROW_ADMIN_CALLS(HARROW_DEFINE_ADMIN_CALL)

v1::Job Client::GetJob(const std::string& job) {
  v1::GetJobRequest request;
  request.set_job(job);
  return Call(request).job();
}

}  // namespace harrow::cli
