#pragma once

#include <nlohmann/json.hpp>

#include <string>
#include <string_view>

namespace harrow::results {

// Parses JSON as Python writes it, where NaN and Infinity stand bare; they are read as null.
// Throws InvalidInput.
nlohmann::json ParseJson(std::string_view text);

// An object's text field: empty if absent or null. Throws InvalidInput if it is a list or an object.
std::string TextField(const nlohmann::json& object, const char* key);

}  // namespace harrow::results
