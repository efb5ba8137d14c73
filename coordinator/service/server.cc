#include "coordinator/service/server.h"

#include <grpcpp/ext/proto_server_reflection_plugin.h>
#include <grpcpp/health_check_service_interface.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>
#include <unistd.h>

#include <array>
#include <climits>

#include "coordinator/farm/upkeep.h"
#include "coordinator/service/authority.h"
#include "coordinator/service/services.h"

namespace harrow::service {
namespace {

std::string HostName() {
  std::array<char, HOST_NAME_MAX + 1> name = {};
  return gethostname(name.data(), HOST_NAME_MAX) == 0 ? name.data() : "localhost";
}

std::string DashboardUrl(const Whereabouts& whereabouts) {
  if (const std::string& url = whereabouts.http_url; !url.empty()) return url.ends_with('/') ? url : url + '/';
  Address http = whereabouts.http;
  if (http.IsWildcard()) http.host = whereabouts.advertise ? whereabouts.advertise->host : HostName();
  return fmt::format("http://{}/", http.ToString());
}

std::shared_ptr<grpc::ServerCredentials> Tls(const ServerCredentials& credentials) {
  grpc::SslServerCredentialsOptions options;
  options.pem_key_cert_pairs.push_back({.private_key = credentials.key_pem, .cert_chain = credentials.certificate_pem});
  return grpc::SslServerCredentials(options);
}

}  // namespace

struct Server::Parts {
  Parts(farm::Farm& farm, farm::RateLimit& rate_limit) : dispatcher(farm, identity.get_future(), rate_limit) {}

  ~Parts() {
    // The farm first: it ends the streams and waits that would keep the server from stopping.
    dispatcher.farm().Stop();
    if (server) server->Shutdown(std::chrono::system_clock::now() + std::chrono::seconds(1));
  }

  std::promise<farm::Identity> identity;
  Dispatcher dispatcher;
  std::array<std::unique_ptr<grpc::Service>, 3> services = {MakeFarmService(dispatcher), MakeAdminService(dispatcher),
                                                            MakeAgentService(dispatcher)};
  std::unique_ptr<grpc::Server> server;
};

Server::Server(farm::Farm& farm, const fs::path& data, const Whereabouts& whereabouts, farm::RateLimit& rate_limit)
    : address_(whereabouts.listen), parts_(std::make_unique<Parts>(farm, rate_limit)) {
  const Address& listen = whereabouts.listen;
  Address advertised = whereabouts.advertise.value_or(Address{.host = listen.IsWildcard() ? HostName() : listen.host});
  const ServerCredentials credentials = IssueServerCredentials(data / farm::kAuthorityFile, advertised.BareHost());

  grpc::EnableDefaultHealthCheckService(true);
  grpc::reflection::InitProtoReflectionServerBuilderPlugin();
  grpc::ServerBuilder builder;
  int port = 0;
  builder.AddListeningPort(listen.ToString(), Tls(credentials), &port);
  // Or a second coordinator would bind the same port without an error, and take half the calls.
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddChannelArgument(GRPC_ARG_HTTP2_MIN_RECV_PING_INTERVAL_WITHOUT_DATA_MS, 10'000);
  // Above the largest suite folder, and the largest report.
  builder.SetMaxReceiveMessageSize(64 << 20);
  for (const auto& service : parts_->services) builder.RegisterService(service.get());
  parts_->server = builder.BuildAndStart();
  if (!parts_->server) {
    throw FailedPrecondition(
        "cannot listen on {}: the port is taken, or the address is not this host's; choose another with --listen",
        listen.ToString());
  }

  address_.port = static_cast<uint16_t>(port);
  if (advertised.port == 0) advertised.port = address_.port;
  identity_ = {
      .address = advertised.ToString(), .authority = credentials.authority, .dashboard_url = DashboardUrl(whereabouts)};
  const Address local = {.host = listen.IsWildcard() ? "127.0.0.1" : listen.host, .port = address_.port};
  local_identity_ = {.address = local.ToString(), .authority = credentials.authority};
  parts_->identity.set_value(identity_);
  farm::WriteAdminToken(farm, identity_, data / farm::kAdminTokenFile);
}

Server::~Server() = default;

}  // namespace harrow::service
