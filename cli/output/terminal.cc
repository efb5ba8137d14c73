#include "cli/output/terminal.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <limits>
#include <map>

#include "common/base/process.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

constexpr size_t kUnlimited = std::numeric_limits<int>::max();

winsize SizeOf(std::FILE* file) {
  winsize size = {};
  ioctl(fileno(file), TIOCGWINSZ, &size);
  return size;
}

}  // namespace

Output::Output(std::FILE* file)
    : file_(file),
      is_terminal_(isatty(fileno(file)) == 1 && Variable("TERM") != "dumb"),
      has_colour_(is_terminal_ && Variable("NO_COLOR").empty()) {}

size_t Output::Columns() const {
  if (!is_terminal_) return kUnlimited;
  return SizeOf(file_).ws_col > 0 ? SizeOf(file_).ws_col : 80;
}

size_t Output::Lines() const {
  if (!is_terminal_) return kUnlimited;
  return SizeOf(file_).ws_row > 0 ? SizeOf(file_).ws_row : 24;
}

std::string Output::Painted(std::string_view text, Colour colour) const {
  static constexpr std::array kCodes = {0, 31, 32, 33, 2, 1};
  if (!has_colour_ || colour == Colour::kNone) return std::string(text);
  return fmt::format("\x1B[{}m{}\x1B[0m", kCodes.at(static_cast<size_t>(colour)), text);
}

void Output::Print(std::string_view text) const { std::fwrite(text.data(), 1, text.size(), file_); }

void Output::PrintLine(std::string_view text) const { Print(std::string(text) + '\n'); }

void Output::Flush() const {
  if (std::fflush(file_) != 0 || std::ferror(file_) != 0) ThrowErrno("write", "the output");
}

const Output& Out() {
  static const Output kOut(stdout);
  return kOut;
}

const Output& Err() {
  static const Output kErr(stderr);
  return kErr;
}

void Note(std::string_view message) {
  std::fflush(stdout);
  Err().PrintLine(Printable(message));
}

void PrintError(std::string_view message) {
  std::fflush(stdout);
  Err().Print(Err().Painted("harrow: ", Colour::kRed));
  for (const std::string_view line : Split(message, '\n')) Err().PrintLine(Printable(line));
}

Colour ColourOf(std::string_view word) {
  static const std::map<std::string_view, Colour> kColours = {
      {"pass", Colour::kGreen},      {"passed", Colour::kGreen},      {"ok", Colour::kGreen},
      {"online", Colour::kGreen},    {"fail", Colour::kRed},          {"failed", Colour::kRed},
      {"crash", Colour::kRed},       {"timeout", Colour::kRed},       {"new_failure", Colour::kRed},
      {"offline", Colour::kRed},     {"error", Colour::kYellow},      {"not_run", Colour::kYellow},
      {"missing", Colour::kYellow},  {"flaky", Colour::kYellow},      {"skip", Colour::kDim},
      {"skipped", Colour::kDim},     {"incomplete", Colour::kYellow}, {"cancelled", Colour::kYellow},
      {"draining", Colour::kYellow}, {"paused", Colour::kYellow},     {"slower", Colour::kRed},
      {"regression", Colour::kRed},  {"fixed", Colour::kGreen},       {"progression", Colour::kGreen},
      {"faster", Colour::kGreen},    {"known_failure", Colour::kDim}};
  const auto found = kColours.find(word);
  return found == kColours.end() ? Colour::kNone : found->second;
}

std::string ShellQuoted(std::string_view word) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || std::string_view("_-+=.,/:@").find(c) != std::string_view::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return std::string(word);
  return fmt::format("'{}'", absl::StrReplaceAll(std::string(word), {{"'", "'\\''"}}));
}

}  // namespace harrow::cli
