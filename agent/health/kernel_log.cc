#include "agent/health/kernel_log.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstring>

#include "common/base/text.h"

namespace harrow::agent {

KernelLog::KernelLog(const fs::path& root)
    : file_(open((root / "dev/kmsg").c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC)) {
  if (file_) {
    lseek(file_.descriptor(), 0, SEEK_END);
  } else {
    problem_ = fmt::format(
        "cannot read /dev/kmsg ({}), so faults that only the driver logs go unseen; give the agent CAP_SYSLOG",
        std::strerror(errno));
  }
}

Names KernelLog::NewLines() {
  // A dying driver may write faster than we read.
  constexpr int kMaxReads = 10'000;
  std::array<char, 8192> record = {};
  std::string text = std::move(unfinished_);
  for (int reads = 0; file_ && reads < kMaxReads; ++reads) {
    const ssize_t count = read(file_.descriptor(), record.data(), record.size());
    // EPIPE says that some records were overwritten, and that more follow.
    if (count < 0 && errno == EPIPE) continue;
    if (count <= 0) break;
    text.append(record.data(), count);
  }
  const size_t whole = text.rfind('\n') + 1;
  unfinished_ = text.substr(whole, record.size());
  const auto lines = Split(std::string_view(text).substr(0, whole), '\n');
  return {lines.begin(), lines.end()};
}

}  // namespace harrow::agent
