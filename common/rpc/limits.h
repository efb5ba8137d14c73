#pragma once

#include <cstddef>

namespace harrow {

// The largest message that a coordinator takes: above the largest suite folder.
inline constexpr size_t kMaxRequestBytes = size_t{64} << 20;

}  // namespace harrow
