#pragma once

#include <cstdint>
#include <optional>

#include "common/base/files.h"

namespace harrow {

// A TCP port for another process to listen on. It was free when it was claimed, and no program of Harrow's on this host
// claims it again while this lasts.
class PortClaim {
 public:
  // Throws Unavailable if there is none.
  static PortClaim OnAny();
  // For a server on 127.0.0.1 that sets SO_REUSEADDR. Nothing, if the port is in use or needs privileges.
  static std::optional<PortClaim> On(uint16_t number);

  uint16_t number() const { return number_; }

 private:
  explicit PortClaim(uint16_t number);

  uint16_t number_;
  // Empty if another has the claim.
  File name_;
};

}  // namespace harrow
