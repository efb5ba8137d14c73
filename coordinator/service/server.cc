#include "coordinator/service/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <array>
#include <climits>
#include <future>
#include <thread>
#include <utility>

#include "common/rpc/limits.h"
#include "common/supervision/stop_flag.h"
#include "coordinator/api/tokens.h"
#include "coordinator/engine/engine.h"
#include "coordinator/service/authority.h"
#include "coordinator/service/dispatcher.h"
#include "coordinator/service/services.h"
#include "coordinator/store/data_directory.h"

namespace harrow::service {
namespace {

std::shared_ptr<grpc::ServerCredentials> Tls(const ServerCredentials& credentials) {
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({.private_key = credentials.key_pem, .cert_chain = credentials.certificate_pem});
  return grpc::SslServerCredentials(options);
}

// Keeps gRPC's health service in step with /healthz.
void WatchHealth(const std::stop_token& stop, const engine::Engine& engine, grpc::HealthCheckServiceInterface* health) {
  const StopFlag stopped;
  const std::stop_callback wake(stop, [&] { stopped.Raise(); });
  for (bool was_serving = true; !stopped.Await(absl::Seconds(1));) {
    const bool is_serving = !engine.Outage();
    if (std::exchange(was_serving, is_serving) != is_serving) health->SetServingStatus(is_serving);
  }
}

}  // namespace

struct Server::Parts {
  Parts(api::Farm& farm, auth::RateLimit& rate_limit) : dispatcher(farm, identity.get_future(), rate_limit) {}

  ~Parts() {
    health_watch = {};
    // The farm first: it ends the streams and waits that would keep the server from stopping.
    dispatcher.farm().Stop();
    if (server) server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  }

  std::promise<auth::Identity> identity;
  Dispatcher dispatcher;
  std::array<std::unique_ptr<grpc::Service>, 3> services = {MakeFarmService(dispatcher), MakeAdminService(dispatcher),
                                                            MakeAgentService(dispatcher)};
  std::unique_ptr<grpc::Server> server;
  std::jthread health_watch;
};

Server::Server(api::Farm& farm, const Addresses& addresses, auth::RateLimit& rate_limit)
    : address_(addresses.listen), parts_(std::make_unique<Parts>(farm, rate_limit)) {
  const Address& listen = addresses.listen;
  Address advertised = addresses.Advertised();
  const ServerCredentials credentials =
      IssueServerCredentials(farm.data.path() / store::kAuthorityFile, advertised.BareHost());

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(listen.ToString(), Tls(credentials), &port);
  // Or a second coordinator would bind the same port without an error, and take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  builder.SetMaxReceiveMessageSize(kMaxRequestBytes);
  for (const auto& service : parts_->services) builder.RegisterService(service.get());
  parts_->server = builder.BuildAndStart();
  if (!parts_->server) {
    throw FailedPrecondition(
        "cannot listen on {}: the port is taken, or the address is not this host's; choose another with --listen",
        listen.ToString());
  }

  parts_->health_watch = std::jthread(WatchHealth, std::cref(farm.engine), parts_->server->GetHealthCheckService());
  address_.port = static_cast<uint16_t>(port);
  if (advertised.port == 0) advertised.port = address_.port;
  identity_ = {
      .address = advertised.ToString(), .authority = credentials.authority, .dashboard_url = addresses.DashboardUrl()};
  const Address local = {.host = listen.IsWildcard() ? "127.0.0.1" : listen.host, .port = address_.port};
  local_identity_ = identity_;
  local_identity_.address = local.ToString();
  parts_->identity.set_value(identity_);
  api::WriteAdminToken(farm, identity_);
}

Server::~Server() = default;

}  // namespace harrow::service
