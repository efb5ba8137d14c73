#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace harrow::agent {

// Words of a GPU's runtime or driver that point at the card. Those that point at the test are not faults.
struct Fault {
  // A test can cause the first kind, so only a probe can tell.
  enum class Blame : std::uint8_t { kUnclear, kCard };

  Blame blame = Blame::kUnclear;
  // From our own table, never from the text, so it can hold no secret.
  std::string signature;
};

// The worst fault in a process's output or the kernel's log.
std::optional<Fault> FindFault(std::string_view text);

// The same for output that comes in pieces, in constant memory.
class FaultScanner {
 public:
  explicit FaultScanner(bool watches_memory = false) : watches_memory_(watches_memory) {}

  void Feed(std::string_view chunk);
  // Whether a runtime has said that it could get no memory, on the card or the host. Only if that is watched for.
  bool lacks_memory() const { return lacks_memory_; }
  const std::optional<Fault>& worst() const { return worst_; }

 private:
  bool watches_memory_;
  bool lacks_memory_ = false;
  std::string overlap_;
  std::optional<Fault> worst_;
};

}  // namespace harrow::agent
