#include "coordinator/verdict/signature.h"

#include <absl/strings/ascii.h>
#include <re2/re2.h>

#include <array>

#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::verdict {
namespace {

constexpr size_t kMaxSignatureBytes = 300;

struct Mask {
  RE2 pattern;
  const char* replacement;
};

std::string WithModelMasked(std::string text, std::string_view model) {
  const auto is_letter = [&](size_t at) { return at < text.size() && absl::ascii_isalnum(text[at]); };
  // resnet18_fp16.onnx is named after its model, but rack-b is not after the model b.
  constexpr size_t kShortestDistinctName = 3;
  const auto is_in_word = [&](size_t at, size_t beyond) {
    return is_letter(at) || (model.size() < kShortestDistinctName && at < text.size() &&
                             (text[at] == '-' || text[at] == '_' || text[at] == '.') && is_letter(beyond));
  };
  constexpr std::string_view kMasked = "MODEL";
  for (size_t at = 0; !model.empty() && (at = text.find(model, at)) != std::string::npos; ++at) {
    if (is_in_word(at - 1, at - 2) || is_in_word(at + model.size(), at + model.size() + 1)) continue;
    text.replace(at, model.size(), kMasked);
    at += kMasked.size() - 1;
  }
  return text;
}

std::string Masked(std::string text) {
  static const std::array<Mask, 7> kMasks = {{
      {R"((^|[^\w/])(?:\.{1,2}|~)?/[\w.][^\s'"`:,;()<>\[\]]*)", R"(\1PATH)"},
      {R"([\w.-]+(?:/[\w.@+=-]+)+\.\w+|[\w.-]+(?:/[\w.@+=-]+){2,})", "PATH"},
      {R"(\b0[xX][[:xdigit:]]+\b)", "ADDRESS"},
      // Hashes and UUIDs, and the names that Python gives to temporary files.
      {R"(\b[[:xdigit:]]{8,}(?:-[[:xdigit:]]{4,})*\b|\btmp\w{8}\b)", "N"},
      {R"(-?\d+(?:\.\d+)*(?:[eE][-+]?\d+)?)", "N"},
      // Shapes of any rank.
      {R"(N(?:(?:x|, ?)N)+)", "N"},
      {R"(\s+)", " "},
  }};
  for (const auto& [pattern, replacement] : kMasks) RE2::GlobalReplace(&text, pattern, replacement);
  return text;
}

std::string Headed(const v1::Case& row, std::string_view message) {
  std::string text = StatusWord(row.outcome(), row.status());
  if (!Trimmed(message).empty()) text.append(": ").append(Trimmed(message));
  return Shortened(text, kMaxSignatureBytes);
}

}  // namespace

std::string Describe(const v1::Case& row) { return Headed(row, Printable(row.message())); }

std::string Signature(const v1::Case& row, std::string_view model) {
  return Headed(row, Masked(WithModelMasked(Printable(row.message()), model)));
}

}  // namespace harrow::verdict
