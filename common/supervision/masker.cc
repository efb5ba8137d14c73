#include "common/supervision/masker.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "common/base/text.h"

namespace harrow {
namespace {

// Of wrapped base64.
constexpr size_t kShortestLine = 60;

std::string UrlEncoded(std::string_view text, std::string_view kept, bool is_upper_case = true) {
  std::string encoded;
  for (const char c : text) {
    if (absl::ascii_isalnum(c) || kept.find(c) != std::string_view::npos) {
      encoded += c;
    } else {
      const auto byte = static_cast<unsigned char>(c);
      encoded += is_upper_case ? fmt::format("%{:02X}", byte) : fmt::format("%{:02x}", byte);
    }
  }
  return encoded;
}

// How a secret reads within the base64 of any text. That depends on where it starts in a group of three bytes, and
// leaves out the characters that it shares with its neighbours.
Names Base64Forms(const std::string& secret) {
  Names forms = {absl::Base64Escape(secret)};
  for (size_t lead = 0; lead < 3; ++lead) {
    const size_t first = (8 * lead + 5) / 6;
    const size_t end = 8 * (lead + secret.size()) / 6;
    const std::string text = std::string(lead, '\0') + secret;
    forms.push_back(absl::Base64Escape(text).substr(first, end - first));
    forms.push_back(absl::WebSafeBase64Escape(text).substr(first, end - first));
  }
  return forms;
}

}  // namespace

size_t Masker::Form::LengthAt(std::string_view bytes) const {
  size_t at = 0;
  for (size_t matched = 0; matched < text.size(); ++matched, ++at) {
    if (may_wrap && matched > 0 && bytes.substr(at).starts_with('\r')) ++at;
    if (may_wrap && matched > 0 && bytes.substr(at).starts_with('\n')) ++at;
    if (at == bytes.size()) return std::string_view::npos;
    if (bytes[at] != text[matched]) return 0;
  }
  return at;
}

bool Masker::Form::IsIn(std::string_view bytes) const {
  if (!may_wrap) return bytes.find(text) != std::string_view::npos;
  // Lines are longer than these two pieces together, so one of them is whole.
  const size_t piece = std::min(text.size(), kShortestLine) / 2;
  const auto has_piece = [&](size_t at) { return bytes.find(text.data() + at, 0, piece) != std::string_view::npos; };
  if (!has_piece(0) && !has_piece(piece)) return false;
  for (size_t at = bytes.find(text.front()); at != std::string_view::npos; at = bytes.find(text.front(), at + 1)) {
    if (const size_t length = LengthAt(bytes.substr(at)); length > 0 && length != std::string_view::npos) return true;
  }
  return false;
}

Masker::Masker(const Names& secrets) {
  std::set<Form> forms;
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    forms.insert({{secret},
                  {UrlEncoded(secret, "-._~")},
                  {UrlEncoded(secret, "-._~/")},
                  {UrlEncoded(secret, "-._~", false)},
                  {absl::StrReplaceAll(UrlEncoded(secret, "-._~"), {{"%20", "+"}})}});
    for (std::string& form : secret.size() < kTellingBytes ? Names() : Base64Forms(secret)) {
      forms.insert({std::move(form), true});
    }
    for (const std::string_view line : Split(secret, '\n')) {
      if (Trimmed(line).size() >= kTellingBytes) forms.insert({std::string(Trimmed(line))});
    }
  }
  longest_first_.assign(forms.begin(), forms.end());
  std::ranges::sort(longest_first_, std::greater(), [](const Form& form) { return form.text.size(); });
  for (const Form& form : longest_first_) first_bytes_ += form.text.front();
}

size_t Masker::longest() const {
  const size_t size = longest_first_.empty() ? 0 : longest_first_.front().text.size();
  return size + 2 * ((size + kShortestLine - 1) / kShortestLine);
}

bool Masker::Finds(std::string_view text, size_t min_bytes) const {
  return std::ranges::any_of(longest_first_,
                             [&](const Form& form) { return form.text.size() >= min_bytes && form.IsIn(text); });
}

std::string Masker::Feed(std::string_view chunk) {
  const std::string text = std::exchange(held_back_, "").append(chunk);
  std::string_view rest = text;
  std::string masked = MaskFront(rest, true);
  held_back_ = rest;
  return masked;
}

std::string Masker::Flush() { return Mask(std::exchange(held_back_, "")); }

std::string Masker::Mask(std::string_view text) const { return MaskFront(text, false); }

std::string Masker::MaskFront(std::string_view& text, bool more_follows) const {
  // Nearly all text holds no secret, and then only its end needs a closer look.
  std::string masked(text.substr(0, Finds(text) ? 0 : text.size() - std::min(text.size(), longest())));
  text.remove_prefix(masked.size());
  while (!text.empty()) {
    size_t length = 0;
    for (auto form = longest_first_.begin(); form != longest_first_.end() && length == 0; ++form) {
      length = form->LengthAt(text);
      if (length == std::string_view::npos && !more_follows) length = 0;
    }
    if (length == std::string_view::npos) break;
    const std::string_view plain = text.substr(0, text.find_first_of(first_bytes_, 1));
    masked += length == 0 ? plain : "***";
    text.remove_prefix(length == 0 ? plain.size() : length);
  }
  return masked;
}

}  // namespace harrow
