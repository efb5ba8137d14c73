#include "common/formats/json.h"

#include <absl/strings/ascii.h>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::results {
namespace {

// The library copies and prints by recursion, and takes a hundred bytes for each value.
void CheckJsonSize(std::string_view text) {
  constexpr int kMaxJsonDepth = 100;
  constexpr size_t kMaxJsonValues = 2'000'000;
  int depth = 0;
  size_t values = 0;
  bool in_string = false;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '"') {
      in_string = !in_string;
    } else if (in_string) {
      if (c == '\\') ++i;
    } else if (c == ']' || c == '}') {
      --depth;
    } else if (c == '[' || c == '{' || c == ',') {
      if (c != ',' && ++depth > kMaxJsonDepth) throw InvalidInput("values are nested more than {} deep", kMaxJsonDepth);
      CheckAtMost(kMaxJsonValues, "values", ++values);
    }
  }
}

// Whether `text` starts with the escape of a surrogate, whose second digit is one of `digits`.
bool StartsWithSurrogate(std::string_view text, std::string_view digits) {
  return text.size() >= 6 && (text.starts_with("\\ud") || text.starts_with("\\uD")) &&
         digits.find(absl::ascii_tolower(text[3])) != std::string_view::npos && absl::ascii_isxdigit(text[4]) &&
         absl::ascii_isxdigit(text[5]);
}

}  // namespace

std::string AsStrictJson(std::string_view text) {
  std::string plain;
  plain.reserve(text.size());
  for (bool in_string = false; !text.empty();) {
    size_t length = in_string && text.front() == '\\' ? std::min<size_t>(2, text.size()) : 1;
    std::string_view piece = text.substr(0, length);
    if (piece == "\"") in_string = !in_string;
    if (StartsWithSurrogate(text, "89ab") && StartsWithSurrogate(text.substr(6), "cdef")) {
      std::tie(piece, length) = std::pair(text.substr(0, 12), 12);
    } else if (StartsWithSurrogate(text, "89abcdef")) {
      std::tie(piece, length) = std::pair("\\ufffd", 6);
    }
    for (const std::string_view word : {"NaN", "Infinity", "-Infinity"}) {
      if (!in_string && text.starts_with(word)) std::tie(piece, length) = std::pair("null", word.size());
    }
    plain += piece;
    text.remove_prefix(length);
  }
  return plain;
}

nlohmann::json ParseJson(std::string_view text) {
  CheckJsonSize(text);
  try {
    return nlohmann::json::parse(AsStrictJson(text));
  } catch (const nlohmann::json::exception& error) {
    // Drops the library's "[json.exception.parse_error.101]".
    const std::string_view reason = error.what();
    throw InvalidInput("not JSON: {}", Printable(Shortened(reason.substr(reason.find("] ") + 2), 300)));
  }
}

std::string TextField(const nlohmann::json& object, const char* key) {
  const auto field = object.find(key);
  if (field == object.end() || field->is_null()) return "";
  if (field->is_structured()) throw InvalidInput("`{}` must be text", key);
  return field->is_string() ? field->get<std::string>() : field->dump();
}

}  // namespace harrow::results
