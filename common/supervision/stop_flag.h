#pragma once

#include <absl/time/time.h>

#include "common/base/files.h"

namespace harrow {

// A flag that is raised once, from any thread, and that poll(2) can wait on.
class StopFlag {
 public:
  StopFlag();

  void Raise() const;
  bool IsRaised() const { return Await(absl::ZeroDuration()); }
  // Returns whether it was raised in time.
  bool Await(absl::Duration timeout) const;

  int descriptor() const { return event_.descriptor(); }

 private:
  File event_;
};

}  // namespace harrow
