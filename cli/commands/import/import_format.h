#pragma once

#include <string_view>

#include "common/base/files.h"
#include "harrow/v1/types.pb.h"

namespace harrow::cli {

// The two that are not result formats of their own.
inline constexpr std::string_view kE2esharkMd = "e2eshark-md";
inline constexpr std::string_view kInductorLog = "inductor-log";

// What `--from` chooses.
struct ImportFormat {
  std::string_view name;
  v1::ResultFormat stored_as = v1::RESULT_FORMAT_UNSPECIFIED;
  std::string_view extension;
  // Whether a file with that extension is something else that the harness leaves. It gets the path within the folder.
  bool (*is_side_file)(const fs::path&) = nullptr;
};

// An unknown name is refused with the choices.
const ImportFormat& ImportFormatNamed(std::string_view name);

}  // namespace harrow::cli
