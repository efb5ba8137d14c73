#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace harrow {

// Reads "512MiB" or "1.5 GB". A bare number other than 0 is refused: schedulers disagree on its unit.
uint64_t ParseSize(std::string_view text);

// "900 B", "64 MiB", "1.5 GiB".
std::string HumanSize(uint64_t bytes);

}  // namespace harrow
