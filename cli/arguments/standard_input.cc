#include "cli/arguments/standard_input.h"

#include <absl/strings/strip.h>
#include <unistd.h>

#include "common/base/files.h"

namespace harrow::cli {

std::string ReadStandardInput() { return File(dup(STDIN_FILENO), "standard input").ReadToEnd(kMaxFileBytes); }

std::string ReadSecret(std::string_view prompt) {
  if (isatty(STDIN_FILENO) == 1) {
    const char* typed = getpass(std::string(prompt).c_str());
    return typed == nullptr ? "" : typed;
  }
  // Bytes, and not text: decoding them could change a password.
  std::string secret(absl::StripPrefix(ReadStandardInput(), "\uFEFF"));
  while (secret.ends_with('\n') || secret.ends_with('\r')) secret.pop_back();
  return secret;
}

}  // namespace harrow::cli
