#pragma once

#include <string>

#include "common/base/files.h"

namespace harrow::service {

struct ServerCredentials {
  // The authority's certificate as tokens carry it: DER, in base64.
  std::string authority;
  std::string certificate_pem;
  std::string key_pem;
};

// Issues a fresh server certificate for `host`, loopback and kCertificateName. The first call makes the authority, and
// keeps its key and certificate in `authority_file`.
ServerCredentials IssueServerCredentials(const fs::path& authority_file, const std::string& host);

}  // namespace harrow::service
