#pragma once

#include <string>

#include "harrow/v1/types.pb.h"

namespace harrow::verdict {

// What one case means.
struct Assessment {
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  std::string note;
  bool is_regression = false;
  // A known failure, which fails in another way than was known.
  bool status_changed = false;
};

}  // namespace harrow::verdict
