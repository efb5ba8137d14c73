#include "agent/execution/rendezvous.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <random>

#include "common/base/error.h"

namespace harrow::agent {
namespace {

// Below PyTorch's default, and the ports that the kernel gives to outgoing connections and Kubernetes to services.
constexpr int kFirstPort = 20'000;
constexpr int kPorts = 9000;

// Empty if the address is in use.
template <typename Address>
File BoundTo(int family, const Address& address) {
  File bound(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0));
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast)
  const bool is_bound =
      bound && bind(bound.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
  return is_bound ? std::move(bound) : File();
}

// The port itself must stay free for the task. A name among the abstract sockets is as wide as a port, and goes with
// the process that holds it.
File ClaimOn(int port) {
  sockaddr_un name = {.sun_family = AF_UNIX};
  fmt::format_to(&name.sun_path[1], "harrow-port-{}", port);
  return BoundTo(AF_UNIX, name);
}

}  // namespace

RendezvousPort::RendezvousPort() {
  const auto start = static_cast<int>(std::random_device()() % kPorts);
  for (int tried = 0; tried < kPorts; ++tried) {
    number_ = kFirstPort + (start + tried) % kPorts;
    claim_ = ClaimOn(number_);
    if (claim_ && BoundTo(AF_INET, sockaddr_in{.sin_family = AF_INET, .sin_port = htons(number_)})) return;
  }
  throw Unavailable("no port from {} to {} is free for the task's processes to meet at", kFirstPort,
                    kFirstPort + kPorts - 1);
}

}  // namespace harrow::agent
