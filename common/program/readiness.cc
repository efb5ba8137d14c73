#include "common/program/readiness.h"

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

#include "common/base/files.h"
#include "common/base/process.h"

namespace harrow {

// sd_notify(3) gives this protocol as stable, for programs that would need libsystemd for nothing else.
void AnnounceReadiness() {
  constexpr std::string_view kReady = "READY=1";
  std::string path = Variable("NOTIFY_SOCKET");
  sockaddr_un address = {.sun_family = AF_UNIX};
  if (path.empty() || path.size() >= sizeof(address.sun_path)) return;
  if (path.front() == '@') path.front() = '\0';
  path.copy(address.sun_path, path.size());
  const File sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0));
  sendto(sender.descriptor(), kReady.data(), kReady.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         offsetof(sockaddr_un, sun_path) + path.size());
}

}  // namespace harrow
