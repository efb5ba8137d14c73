#pragma once

#include <cstdint>

#include "common/base/files.h"

// What the name after `-o` promises.
namespace harrow::cli {

enum class FileType : std::uint8_t {
  // No extension, or one that names no format, such as .txt or mktemp's.
  kUnspecified,
  kCsv,
  kMarkdown,
  kXlsx,
  kXml,
  // A format that no `-o` writes, such as JSON.
  kOther,
};

// By its extension, in any letter case.
FileType FileTypeOf(const fs::path& path);
// Whether a file of this type may have this name without misleading its reader.
bool SuitsExtension(FileType type, const fs::path& path);

}  // namespace harrow::cli
