#pragma once

#include <nlohmann/json.hpp>
#include <string>
#include <string_view>

namespace harrow::results {

// Python writes NaN and Infinity bare, and an invalid byte as half a surrogate pair. They become null and U+FFFD.
std::string AsStrictJson(std::string_view text);

// Parses JSON as Python writes it. Throws InvalidInput.
nlohmann::json ParseJson(std::string_view text);

// An object's text field: empty if absent or null. Throws InvalidInput if it is a list or an object.
std::string TextField(const nlohmann::json& object, const char* key);

}  // namespace harrow::results
