#pragma once

#include <cstdint>
#include <string_view>

#include "common/base/files.h"

// What logs and blobs have in common: many files, each arriving in chunks that may be repeated.
namespace harrow::store {

// Makes `directory`, and 256 folders in it that are named by two hex digits.
void CreateShardedDirectory(const fs::path& directory);

// Writes at `offset` unless that would leave a gap, and returns the file's size. What is stored never changes.
uint64_t WriteWithoutGap(const File& file, uint64_t offset, std::string_view data);

}  // namespace harrow::store
