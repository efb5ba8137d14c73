#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace harrow {

// Every coordinator's certificate bears this name. Clients check it in place of the host's, which is safe because
// they trust only that coordinator's own authority, and lets them reach it by any address.
inline constexpr const char* kCertificateName = "harrow-coordinator";

struct Address {
  // An IPv6 address keeps its brackets.
  std::string host;
  uint16_t port = 0;

  static Address Parse(std::string_view text);
  std::string ToString() const;
  std::string BareHost() const;
  bool IsLoopback() const;
  bool IsWildcard() const;
};

// All that a client needs, on one line: `harrow1~HOST:PORT~AUTHORITY~SECRET`.
struct Token {
  std::string address;
  // The certificate of the coordinator's authority: DER, in base64.
  std::string authority;
  std::string secret;

  // `source` says where the text came from. The error never repeats the text.
  static Token Parse(std::string_view text, std::string_view source);
  std::string ToString() const;
  std::string AuthorityPem() const;
};

}  // namespace harrow
