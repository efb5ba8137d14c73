#pragma once

namespace harrow {

// Under a systemd unit of Type=notify, lets `systemctl start` return. Elsewhere it does nothing.
void AnnounceReadiness();

}  // namespace harrow
