#include "common/base/digest.h"

#include <absl/strings/escaping.h>
#include <fcntl.h>
#include <openssl/evp.h>

#include <memory>
#include <stdexcept>

namespace harrow {
namespace {

class Hasher {
 public:
  Hasher() {
    // Looking it up costs more than hashing a token.
    static const EVP_MD* const kSha256 = EVP_MD_fetch(nullptr, "SHA256", nullptr);
    if (!context_ || EVP_DigestInit(context_.get(), kSha256) != 1) {
      throw std::runtime_error("OpenSSL has no SHA-256");
    }
  }

  void Add(std::string_view data) { EVP_DigestUpdate(context_.get(), data.data(), data.size()); }

  std::string Finish() {
    std::string bytes(kDigestDigits / 2, '\0');
    EVP_DigestFinal(context_.get(), reinterpret_cast<unsigned char*>(bytes.data()), nullptr);
    return absl::BytesToHexString(bytes);
  }

 private:
  std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

}  // namespace

std::string Digest(std::string_view data) {
  Hasher hasher;
  hasher.Add(data);
  return hasher.Finish();
}

std::string DigestOfFile(const fs::path& path) {
  const File file = File::Open(path, O_RDONLY);
  Hasher hasher;
  for (std::string part; !(part = file.Read()).empty();) hasher.Add(part);
  return hasher.Finish();
}

bool IsHex(std::string_view text, size_t digits) {
  return text.size() == digits && text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

}  // namespace harrow
