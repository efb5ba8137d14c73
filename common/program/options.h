#pragma once

#include <string>
#include <string_view>

#include "common/base/error.h"

namespace harrow {

// Parses the value of a command-line option, and names the option if that fails.
template <typename Parse>
auto ParseOption(std::string_view option, const Parse& parse, const std::string& text) {
  try {
    return parse(text);
  } catch (const InvalidInput& error) {
    throw InvalidInput("{}: {}", option, error.what());
  }
}

}  // namespace harrow
