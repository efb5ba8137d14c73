#include "cli/client/credentials.h"

#include "cli/client/home.h"
#include "common/base/error.h"
#include "common/base/process.h"

namespace harrow::cli {
namespace {

std::optional<Token> TokenIn(const fs::path& path) {
  const std::optional<std::string> text = ReadFileIfExists(path);
  return text ? std::optional(Token::Parse(*text, path.string())) : std::nullopt;
}

}  // namespace

std::optional<Token> ConfiguredToken() {
  const std::string text = Variable("HARROW_TOKEN");
  return text.empty() ? TokenIn(LoginFile()) : Token::Parse(text, "HARROW_TOKEN");
}

std::optional<Token> LocalToken() { return TokenIn(LocalFarmDirectory() / "coordinator/admin.token"); }

Credentials FindCredentials() {
  if (const std::optional<Token> token = ConfiguredToken()) return {.token = *token};
  if (const std::optional<Token> token = LocalToken()) return {.token = *token, .is_for_local_farm = true};
  throw Unauthenticated(
      "there is no farm to talk to; run `harrow login`, set HARROW_TOKEN, or start one with `harrow up`");
}

}  // namespace harrow::cli
