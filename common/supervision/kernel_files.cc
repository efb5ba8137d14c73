#include "common/supervision/kernel_files.h"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <system_error>

#include "common/base/text.h"

namespace harrow {

std::string ReadKernelFile(const fs::path& path) {
  try {
    return ReadFileIfExists(path).value_or("");
  } catch (const std::system_error& error) {
    // These would make a full tree look empty.
    if (error.code() == std::errc::too_many_files_open || error.code() == std::errc::not_enough_memory) throw;
    return "";
  }
}

uint64_t NumberAfter(std::string_view label, std::string_view text) {
  uint64_t number = 0;
  for (const std::string_view line : Split(text, '\n')) {
    if (!line.starts_with(label)) continue;
    const std::string_view rest = Trimmed(line.substr(label.size()));
    std::from_chars(rest.data(), rest.data() + rest.size(), number);
  }
  return number;
}

bool WriteCgroupFile(const fs::path& path, std::string_view value) {
  const File file(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  return file && write(file.descriptor(), value.data(), value.size()) >= 0;
}

}  // namespace harrow
