#include "common/supervision/masker.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <set>
#include <utility>

#include "common/base/text.h"

namespace harrow {
namespace {

std::string UrlEncoded(std::string_view text, std::string_view kept, bool is_upper_case = true) {
  std::string encoded;
  for (const char c : text) {
    const bool is_plain = absl::ascii_isalnum(c) || kept.find(c) != std::string_view::npos;
    const std::string digits = fmt::format("%{:02x}", static_cast<unsigned char>(c));
    encoded += is_plain ? std::string(1, c) : is_upper_case ? absl::AsciiStrToUpper(digits) : digits;
  }
  return encoded;
}

// How a secret reads within the base64 of any text. That depends on where it starts in a group of three bytes, and
// leaves out the characters that it shares with its neighbours.
Names Base64Forms(const std::string& secret) {
  // base64(1) breaks its lines anywhere in the secret, so short pieces count too. A long secret has no more of them
  // than it takes for each line to hold one.
  constexpr size_t kLineLength = 76;
  const size_t piece = std::clamp<size_t>(secret.size() / 8, 12, kLineLength / 2);
  Names forms = {absl::Base64Escape(secret)};
  for (size_t lead = 0; lead < 3; ++lead) {
    const size_t first = (8 * lead + 5) / 6;
    const size_t end = 8 * (lead + secret.size()) / 6;
    const std::string text = std::string(lead, '\0') + secret;
    const std::string form = absl::Base64Escape(text).substr(first, end - first);
    forms.insert(forms.end(), {form, absl::WebSafeBase64Escape(text).substr(first, end - first)});
    for (size_t at = 0; at + piece <= form.size(); at += piece) forms.push_back(form.substr(at, piece));
  }
  const std::string alone = forms.at(1);
  for (size_t line = 0; line + Masker::kTellingBytes <= alone.size(); line += kLineLength) {
    forms.push_back(alone.substr(line, kLineLength));
  }
  return forms;
}

}  // namespace

Masker::Masker(const Names& secrets) {
  std::set<std::string> forms;
  for (const std::string& secret : secrets) {
    if (secret.empty()) continue;
    forms.insert({secret, UrlEncoded(secret, "-._~"), UrlEncoded(secret, "-._~/"), UrlEncoded(secret, "-._~", false),
                  absl::StrReplaceAll(UrlEncoded(secret, "-._~"), {{"%20", "+"}})});
    if (secret.size() >= kTellingBytes) std::ranges::move(Base64Forms(secret), std::inserter(forms, forms.end()));
    for (const std::string_view line : Split(secret, '\n')) {
      if (Trimmed(line).size() >= kTellingBytes) forms.emplace(Trimmed(line));
    }
  }
  longest_first_.assign(forms.begin(), forms.end());
  std::ranges::sort(longest_first_, std::greater(), &std::string::size);
  for (const std::string& form : longest_first_) first_bytes_ += form.front();
}

bool Masker::Finds(std::string_view text, size_t min_bytes) const {
  return std::ranges::any_of(longest_first_, [&](const std::string& form) {
    return form.size() >= min_bytes && text.find(form) != std::string_view::npos;
  });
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
    const auto secret = std::ranges::find_if(longest_first_, [&](const std::string& candidate) {
      return text.starts_with(candidate) || (more_follows && candidate.starts_with(text));
    });
    if (secret == longest_first_.end()) {
      const std::string_view plain = text.substr(0, text.find_first_of(first_bytes_, 1));
      masked += plain;
      text.remove_prefix(plain.size());
    } else if (secret->size() <= text.size()) {
      masked += "***";
      text.remove_prefix(secret->size());
    } else {
      break;
    }
  }
  return masked;
}

}  // namespace harrow
