#pragma once

#include <utility>

#include "harrow/v1/types.pb.h"

namespace harrow {

// Of two expectations that fit a result, the higher decides. First comes one that no file gave, since a baseline file
// has a row for everything; then the one with more axes and labels.
inline std::pair<bool, size_t> Precedence(const v1::Expectation& expectation) {
  return {expectation.source().empty(), expectation.variant().size() + expectation.labels().size()};
}

}  // namespace harrow
