#pragma once

#include <absl/time/time.h>

#include <optional>
#include <string>

// Times as people type them. Without an offset, a time is in this machine's zone.
namespace harrow::cli {

// "2026-03-19", "2026-03-19 09:30" or RFC 3339.
std::optional<absl::Time> ParseDate(const std::string& text);

// A date, or a duration such as "7d" before or after now. `option` names it in errors.
absl::Time ParsePast(const std::string& text, std::string_view option);
absl::Time ParseFuture(const std::string& text, std::string_view option);

}  // namespace harrow::cli
