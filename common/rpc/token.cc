#include "common/rpc/token.h"

#include <absl/strings/escaping.h>
#include <absl/strings/numbers.h>

#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/random.h"
#include "common/base/text.h"

namespace harrow {
namespace {

constexpr std::string_view kTokenPrefix = "harrow1";

}  // namespace

Address Address::Parse(std::string_view text) {
  const size_t colon = text.rfind(':');
  uint32_t port = 0;
  if (colon == 0 || colon == std::string_view::npos || !absl::SimpleAtoi(std::string(text.substr(colon + 1)), &port) ||
      port > UINT16_MAX || text.find_first_of("~/ ") != std::string_view::npos || Printable(text) != text ||
      text.starts_with('[') != text.substr(0, colon).ends_with(']')) {
    throw InvalidInput("{} is not an address; write HOST:PORT, as in 127.0.0.1:7411", Quoted(text));
  }
  return {.host = std::string(text.substr(0, colon)), .port = static_cast<uint16_t>(port)};
}

std::string Address::ToString() const { return fmt::format("{}:{}", host, port); }

std::string Address::BareHost() const { return host.starts_with('[') ? host.substr(1, host.size() - 2) : host; }

bool Address::IsLoopback() const {
  // Anyone can register a name such as 127.example.org.
  const bool is_numeric = host.find_first_not_of("0123456789.") == std::string::npos;
  return host == "localhost" || host == "[::1]" || (is_numeric && host.starts_with("127."));
}

bool Address::IsWildcard() const { return host == "0.0.0.0" || host == "[::]"; }

Token Token::Parse(std::string_view text, std::string_view source) {
  const std::vector<std::string_view> parts = Split(Trimmed(text), '~');
  std::string certificate;
  if (parts.size() != 4 || parts[0] != kTokenPrefix || !absl::Base64Unescape(std::string(parts[2]), &certificate) ||
      !IsHex(parts[3], kSecretDigits) || Printable(parts[1]) != parts[1]) {
    throw Unauthenticated("{} does not hold a whole token; copy the entire line, which starts with {}~", source,
                          kTokenPrefix);
  }
  return {.address = std::string(parts[1]), .authority = std::string(parts[2]), .secret = std::string(parts[3])};
}

std::string Token::ToString() const { return fmt::format("{}~{}~{}~{}", kTokenPrefix, address, authority, secret); }

std::string Token::AuthorityPem() const {
  constexpr size_t kPemLineLength = 64;
  std::string pem = "-----BEGIN CERTIFICATE-----\n";
  for (size_t i = 0; i < authority.size(); i += kPemLineLength) pem += authority.substr(i, kPemLineLength) + '\n';
  return pem + "-----END CERTIFICATE-----\n";
}

}  // namespace harrow
