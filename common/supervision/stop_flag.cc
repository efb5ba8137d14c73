#include "common/supervision/stop_flag.h"

#include <sys/eventfd.h>

#include "common/base/process.h"

namespace harrow {

StopFlag::StopFlag() : event_(eventfd(0, EFD_CLOEXEC)) {
  if (!event_) ThrowErrno("create", "an eventfd");
}

void StopFlag::Raise() const { eventfd_write(event_.descriptor(), 1); }

bool StopFlag::Await(absl::Duration timeout) const { return AwaitReadable(event_, timeout); }

}  // namespace harrow
