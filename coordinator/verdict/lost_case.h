#pragma once

#include <cstddef>
#include <string>

#include "common/model/ids.h"

namespace harrow::verdict {

// A case that a task was held to, and did not run.
struct LostCase {
  std::string name;
  // 0 if only an expectation says that it should run.
  JobId last_ran = 0;
  // Otherwise it is gone.
  bool is_skipped = false;
  // No `max_lost` allows for it: a skipped model that should pass, or a gone case that came after the last failure.
  bool is_required = false;
};

struct LossCounts {
  size_t gone = 0;
  size_t skipped = 0;
  // The required ones among each of those.
  size_t cut_off = 0;
  size_t skipped_models = 0;

  size_t Total() const { return gone + skipped; }
};

}  // namespace harrow::verdict
