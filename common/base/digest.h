#pragma once

#include <string>
#include <string_view>

#include "common/base/files.h"

// Digests are SHA-256, in lower-case hex.
namespace harrow {

std::string Digest(std::string_view data);

// Reads the file in pieces, so any size works.
std::string DigestOfFile(const fs::path& path);

bool IsHex(std::string_view text, size_t digits);

inline constexpr size_t kDigestDigits = 64;

}  // namespace harrow
