#pragma once

#include <string>
#include <string_view>

namespace harrow::cli {

std::string ReadStandardInput();

// All of standard input without its last line end, or one line without echo if a person is typing.
std::string ReadSecret(std::string_view prompt);

}  // namespace harrow::cli
