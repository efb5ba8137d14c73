#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace harrow {

// Replaces each byte that is not UTF-8 with U+FFFD. Protobuf fails a whole call over one such byte in a string.
std::string ValidUtf8(std::string_view bytes);

// What a program wrote, as UTF-8 with LF line ends and U+FFFD for invalid bytes. For a person's file, see user_file.h.
std::string DecodeText(std::string_view bytes);

// Valid UTF-8 of at most `max_bytes`, ending in "…" if it was cut.
std::string Shortened(std::string_view text, size_t max_bytes);

// One line that is safe for a terminal: escape sequences are dropped, and other control characters become spaces.
std::string Printable(std::string_view text);

// A user's text within a message: printable, short, and in quotes.
std::string Quoted(std::string_view text);

// Strips white space, the no-break space included.
std::string_view Trimmed(std::string_view text);

std::vector<std::string_view> Split(std::string_view text, char separator);

// Splits "a, b," into "a" and "b".
std::vector<std::string> SplitCommas(std::string_view text);

// "1 task", "2 tasks".
std::string Count(size_t count, std::string_view noun);

// The number in "2.5%". Nothing for any other kind of text.
std::optional<double> ParsePercent(std::string_view text);

}  // namespace harrow
