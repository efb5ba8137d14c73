#pragma once

#include <optional>
#include <span>
#include <string>

// Whether a cause follows the hardware, not the models.
namespace harrow::verdict {

struct Site {
  std::string driver;
  std::string host;
  std::string card;
};

struct Locality {
  // "card", "host" or "driver".
  std::string kind;
  std::string name;
};

// `failures` has the site of every attempt that failed this way, which were attempts of so many `tasks`. `all` has the
// site of every attempt that might have. A card is held against its host's other cards, and a host against the others
// with its driver, so the answer is the smallest place that the evidence singles out.
std::optional<Locality> LocalityOf(std::span<const Site> failures, size_t tasks, std::span<const Site> all);

}  // namespace harrow::verdict
