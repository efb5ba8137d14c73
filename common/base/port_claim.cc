#include "common/base/port_claim.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <random>

#include "common/base/error.h"

namespace harrow {
namespace {

// Below PyTorch's default, and the ports that the kernel gives to outgoing connections and Kubernetes to services.
constexpr unsigned kFirstPort = 20'000;
constexpr unsigned kPorts = 9000;

File NewSocket(int family) { return File(socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)); }

template <typename Address>
bool Bind(const File& socket, const Address& address) {
  // NOLINTNEXTLINE(cppcoreguidelines-pro-type-reinterpret-cast)
  return bind(socket.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof(address)) == 0;
}

}  // namespace

// The port itself must stay free for the other process. A name among the abstract sockets is as wide as a port, and
// goes with the process that holds it.
PortClaim::PortClaim(uint16_t number) : number_(number), name_(NewSocket(AF_UNIX)) {
  sockaddr_un name = {.sun_family = AF_UNIX};
  fmt::format_to(&name.sun_path[1], "harrow-port-{}", number);
  if (!Bind(name_, name)) name_ = File();
}

PortClaim PortClaim::OnAny() {
  const unsigned start = std::random_device()() % kPorts;
  for (unsigned tried = 0; tried < kPorts; ++tried) {
    PortClaim claim(static_cast<uint16_t>(kFirstPort + (start + tried) % kPorts));
    const sockaddr_in everywhere = {.sin_family = AF_INET, .sin_port = htons(claim.number_)};
    if (claim.name_ && Bind(NewSocket(AF_INET), everywhere)) return claim;
  }
  throw Unavailable("no port from {} to {} is free on this host", kFirstPort, kFirstPort + kPorts - 1);
}

std::optional<PortClaim> PortClaim::On(uint16_t number) {
  PortClaim claim(number);
  const File probe = NewSocket(AF_INET);
  const int reuse = 1;
  setsockopt(probe.descriptor(), SOL_SOCKET, SO_REUSEADDR, &reuse, sizeof(reuse));
  const sockaddr_in loopback = {.sin_family = AF_INET, .sin_port = htons(number), .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (claim.name_ && Bind(probe, loopback)) return claim;
  return std::nullopt;
}

}  // namespace harrow
