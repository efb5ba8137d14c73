#pragma once

#include <absl/time/time.h>

namespace harrow::engine {

struct Timeouts {
  // How long an agent may be silent.
  absl::Duration lease_timeout = absl::Minutes(2);
  // How long work waits when every device that fits it is quarantined.
  absl::Duration quarantine_wait = absl::Minutes(30);
  // From a quarantine to the first probe that could lift it.
  absl::Duration reprobe_after = absl::Minutes(10);
  // How long a task or a prepare that keeps exiting with 75 is tried again.
  absl::Duration try_again_for = absl::Minutes(10);
  // A job that higher ones keep back gains one level of priority in this time.
  absl::Duration ageing = absl::Minutes(5);
};

}  // namespace harrow::engine
