#pragma once

#include <string>
#include <string_view>

// A file that a person gives us is UTF-8, or what its byte-order mark declares. Anything else could be read as other
// words than were meant, so this throws InvalidInput, with the file, the line and how to save it.
namespace harrow {

// With LF line ends.
std::string DecodeUserFile(std::string_view bytes, std::string_view file_name);

}  // namespace harrow
