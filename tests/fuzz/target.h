#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/names.h"

// Every parser, with what must hold for it on any input. See docs/internals/fuzzing.md.
namespace harrow::fuzz {

struct Target {
  // A file is one that people save, so its encoding and line ends must not matter.
  enum class Input : std::uint8_t { kBytes, kFile };

  std::string name;
  Input input = Input::kBytes;
  // Parses, checks the parser's own properties, and returns a text that differs if what was read differs.
  std::function<std::string(std::string_view)> read;
  // Inputs that the parser accepts.
  Names seeds;
};
using Targets = std::vector<Target>;

Targets TextTargets();
Targets FileTargets();
Targets ResultTargets();
Targets DeviceTargets();
const Targets& AllTargets();

// Returns whether the parser accepted the input. Throws if a property does not hold.
bool Check(const Target& target, std::string_view input);

// Throws something that no parser may throw.
void Require(bool holds, std::string_view property);

// Valid UTF-8 of at most `max_bytes`.
void RequireText(std::string_view text, size_t max_bytes = SIZE_MAX);

// Requires that the message can be sent, which one bad byte in a string prevents, and returns it as text.
std::string Sendable(const google::protobuf::Message& message);

// For the second half of a round trip, where a refusal is a fault.
void RequireAccepted(const std::function<void()>& read_again);

}  // namespace harrow::fuzz
