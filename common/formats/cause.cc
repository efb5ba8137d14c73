#include "common/formats/cause.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <span>

#include "common/base/text.h"

namespace harrow::results {
namespace {

using Lines = std::span<const std::string_view>;

constexpr size_t kLinesSearched = 20;
constexpr size_t kMaxCauseBytes = 500;

bool NamesAnError(std::string_view line) {
  const std::string text = absl::AsciiStrToLower(std::string(Trimmed(line.substr(0, 200)))) + ':';
  return std::ranges::any_of(std::array{"error:", "exception:", "fatal:"},
                             [&](const char* mark) { return text.find(mark) != std::string::npos; });
}

struct Frame {
  std::string_view file;
  std::string_view line;
  std::string_view function;
};

// `  File "test_ops.py", line 4 in test_add`, as faulthandler writes it. A traceback has a comma before `in`.
std::optional<Frame> FrameIn(std::string_view text) {
  constexpr std::string_view kFile = "  File \"";
  constexpr std::string_view kLine = "\", line ";
  constexpr std::string_view kIn = " in ";
  const size_t line = text.rfind(kLine);
  const size_t in = text.find(kIn, line);
  if (!text.starts_with(kFile) || in == std::string_view::npos || text[in - 1] == ',') return std::nullopt;
  const std::string_view path = text.substr(kFile.size(), line - kFile.size());
  return Frame{.file = path.substr(path.rfind('/') + 1),
               .line = text.substr(line + kLine.size(), in - line - kLine.size()),
               .function = Trimmed(text.substr(in + kIn.size()))};
}

// Where Python was when a signal killed it: in which test, or else in which function. The stacks that it dumps end with
// their outermost frame, which says nothing.
std::optional<std::string> CrashSite(Lines lines, Lines recent) {
  if (std::ranges::none_of(recent, [](std::string_view line) { return FrameIn(line).has_value(); })) {
    return std::nullopt;
  }
  const auto header = std::ranges::find_if(lines.rbegin(), lines.rend(), [](std::string_view line) {
    return line.starts_with("Current thread 0x") || line.starts_with("Stack (most recent call first)");
  });
  if (header == lines.rend()) return std::nullopt;
  std::optional<Frame> site;
  for (const std::string_view line : Lines(header.base(), lines.end())) {
    const std::optional<Frame> frame = FrameIn(line);
    if (!frame && site) break;
    if (frame && (!site || frame->function.starts_with("test"))) site = frame;
  }
  if (!site) return std::nullopt;
  return fmt::format("in {} ({}:{})", site->function, site->file, site->line);
}

}  // namespace

std::string CauseIn(std::string_view output) {
  const std::vector<std::string_view> lines = Split(Trimmed(output), '\n');
  // Programs go on talking after their error: PyTorch warns as it exits, and scripts clean up.
  const Lines recent = Lines(lines).last(std::min(lines.size(), kLinesSearched));
  if (const std::optional<std::string> site = CrashSite(lines, recent)) {
    return Printable(Shortened(*site, kMaxCauseBytes));
  }
  const auto error = std::ranges::find_if(recent.rbegin(), recent.rend(), NamesAnError);
  const std::string_view line = Trimmed(error == recent.rend() ? lines.back() : *error);
  return std::string(Trimmed(Printable(Shortened(line.substr(line.rfind('\r') + 1), kMaxCauseBytes))));
}

}  // namespace harrow::results
