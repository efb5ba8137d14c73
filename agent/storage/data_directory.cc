#include "agent/storage/data_directory.h"

#include <cstdlib>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::agent {
namespace {

constexpr std::string_view kDataFormat = "1";

}  // namespace

void CheckDataFormat(const fs::path& data) {
  const std::optional<std::string> format = ReadFileIfExists(data / "format");
  if (!format) {
    ReplaceFile(data / "format", std::string(kDataFormat) + '\n');
  } else if (Trimmed(*format) != kDataFormat) {
    throw FailedPrecondition("{} has format {}, and this agent knows {}; run the newer Harrow that wrote it",
                             data.string(), Quoted(Trimmed(*format)), kDataFormat);
  }
}

fs::path MakeDataDirectoryIn(const fs::path& parent) {
  fs::create_directories(parent);
  std::string name = parent / "harrow-agent-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) ThrowErrno("make a folder in", parent);
  return name;
}

}  // namespace harrow::agent
