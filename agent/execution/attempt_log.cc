#include "agent/execution/attempt_log.h"

#include <fcntl.h>
#include <fmt/core.h>

#include <algorithm>

#include "common/formats/cause.h"

namespace harrow::agent {
namespace {

// Room for Python's dump of its stacks, and the long list of extension modules after it.
constexpr size_t kLastLineWindow = 32'768;

}  // namespace

AttemptLog::Limits AttemptLog::Limits::Within(size_t bytes) {
  // The tail is kept in memory.
  const size_t tail_bytes = std::min(bytes / 2, size_t{1} << 20);
  return {.head_bytes = bytes - tail_bytes, .tail_bytes = tail_bytes};
}

AttemptLog::AttemptLog(const fs::path& path, Masker masker, Limits limits)
    : file_(File::Open(path, O_WRONLY | O_CREAT | O_APPEND, 0600)), masker_(std::move(masker)), limits_(limits) {}

void AttemptLog::Write(std::string_view output) { Keep(masker_.Feed(output)); }

void AttemptLog::Keep(std::string_view masked) {
  if (total_bytes_ < limits_.head_bytes) file_.Write(masked.substr(0, limits_.head_bytes - total_bytes_));
  total_bytes_ += masked.size();
  tail_ += masked;
  const size_t wanted = total_bytes_ > limits_.head_bytes ? limits_.tail_bytes : kLastLineWindow;
  const size_t needed = std::max(wanted, kLastLineWindow);
  if (tail_.size() > 2 * needed) tail_.erase(0, tail_.size() - needed);
}

void AttemptLog::Close() {
  Keep(masker_.Flush());
  if (total_bytes_ <= limits_.head_bytes) return;
  const size_t beyond_head = total_bytes_ - limits_.head_bytes;
  const size_t kept = std::min(beyond_head, limits_.tail_bytes);
  if (kept < beyond_head) file_.Write(fmt::format("\n[harrow: {} bytes left out]\n", beyond_head - kept));
  file_.Write(std::string_view(tail_).substr(tail_.size() - kept));
}

std::string AttemptLog::LastLine() const { return results::CauseIn(tail_); }

}  // namespace harrow::agent
