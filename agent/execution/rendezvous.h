#pragma once

#include "common/base/files.h"

namespace harrow::agent {

// A TCP port that nothing on this host listens on, and that no agent here gives to another attempt while this lasts.
class RendezvousPort {
 public:
  // Throws Unavailable if there is none.
  RendezvousPort();

  int number() const { return number_; }

 private:
  int number_ = 0;
  File claim_;
};

}  // namespace harrow::agent
