#pragma once

#include <string>
#include <string_view>

#include "common/files.h"

// Digests are SHA-256, in lower-case hex.
namespace harrow {

std::string Digest(std::string_view data);

// Reads the file in pieces, so any size works.
std::string DigestOfFile(const fs::path& path);

// Unguessable: fit for secrets and leases.
std::string RandomHex(size_t digits);

bool IsHex(std::string_view text, size_t digits);

inline constexpr size_t kDigestDigits = 64;
inline constexpr size_t kSecretDigits = 64;
inline constexpr size_t kAttemptIdDigits = 32;

}  // namespace harrow
