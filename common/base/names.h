#pragma once

#include <array>
#include <map>
#include <string>
#include <string_view>
#include <vector>

// What may be called what, and what to say when a name is wrong.
namespace harrow {

using Names = std::vector<std::string>;
using Values = std::map<std::string, std::string>;

// What a run's `runner` can ask of any device. Its other keys are agents' labels.
inline constexpr std::array<std::string_view, 6> kDeviceFacts = {"vendor", "arch",  "name",
                                                                 "card",   "agent", "driver_version"};

// Suites, lists, runs, agents and tokens: letters, digits and `._+-`, starting with a letter or digit.
void CheckName(std::string_view noun, std::string_view name);

// Axes and params, which become part of a variable's name: letters, digits, `_` and `-`.
void CheckVariableName(std::string_view noun, std::string_view name);

// A secret is a variable of its own, so it cannot be one of those that Harrow sets.
void CheckSecretName(std::string_view name);

// An agent's label cannot hide one of kDeviceFacts.
void CheckLabel(std::string_view name, std::string_view value);
// Any one line of text. Model names never become paths or reach a shell.
void CheckModelName(std::string_view name);

// A container image, such as ghcr.io/org/cuda:12.4. It cannot be taken for an option.
void CheckImageName(std::string_view name);

// "pytorch-commit" as "PYTORCH_COMMIT".
std::string VariableName(std::string_view name);

// "unknown key 'comand'; did you mean 'command'?", with all the choices when they are few.
std::string UnknownName(std::string_view noun, std::string_view name, const Names& choices);

// Whether one could be a slip of the fingers for the other.
bool AreAlike(std::string_view a, std::string_view b);

// Reads `key=value` arguments. `option` names them in errors.
Values ParseAssignments(const Names& assignments, std::string_view option);

template <typename Map>
Names KeysOf(const Map& map) {
  Names keys;
  keys.reserve(map.size());
  for (const auto& [key, value] : map) keys.push_back(key);
  return keys;
}

// Protobuf's maps have no order.
template <typename Map>
auto Sorted(const Map& map) {
  return std::map<typename Map::key_type, typename Map::mapped_type>(map.begin(), map.end());
}

}  // namespace harrow
