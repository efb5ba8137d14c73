#include "common/base/user_file.h"

#include <algorithm>

#include "common/base/encoding.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow {

std::string DecodeUserFile(std::string_view bytes, std::string_view file_name) {
  const Decoded decoded = FromUnicode(bytes);
  const size_t nul = decoded.text.find('\0');
  const size_t fault = std::min(decoded.first_fault, nul);
  if (fault == std::string::npos) return DecodeText(decoded.text);
  const auto line = 1 + std::ranges::count(DecodeText(decoded.text.substr(0, fault)), '\n');
  // The line is not quoted, since it may hold a secret.
  throw InvalidInput(
      R"({}{}: this line {}; save the file as UTF-8 (a spreadsheet calls that "CSV UTF-8"), or convert it with iconv)",
      file_name.empty() ? "line " : Printable(file_name) + ':', line,
      fault == nul ? "has a NUL byte, as a binary file or UTF-16 without a byte-order mark does" : "is not UTF-8");
}

}  // namespace harrow
