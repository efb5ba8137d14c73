#pragma once

#include <string>

namespace harrow {

// Unguessable: fit for secrets and leases.
std::string RandomHex(size_t digits);

inline constexpr size_t kSecretDigits = 64;
inline constexpr size_t kAttemptIdDigits = 32;

}  // namespace harrow
