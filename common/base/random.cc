#include "common/base/random.h"

#include <absl/strings/escaping.h>
#include <openssl/rand.h>

#include <stdexcept>

namespace harrow {

std::string RandomHex(size_t digits) {
  std::string bytes(digits / 2, '\0');
  if (RAND_bytes(reinterpret_cast<unsigned char*>(bytes.data()), static_cast<int>(bytes.size())) != 1) {
    throw std::runtime_error("the system has no source of random numbers");
  }
  return absl::BytesToHexString(bytes);
}

}  // namespace harrow
