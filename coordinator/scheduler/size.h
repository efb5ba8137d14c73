#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <tuple>

#include "harrow/storage/v1/plan.pb.h"

// The one measure of what a task asks for: several devices, one, or part of one.
namespace harrow::scheduler {

// Part of a card, and what goes with it on the host.
struct Share {
  uint32_t card_mib = 0;
  uint32_t host_mib = 0;
  uint32_t millicores = 0;

  static Share From(const v1::Resources& resources) {
    return {resources.card_mib(), resources.host_mib(), resources.millicores()};
  }

  v1::Resources ToProto() const {
    v1::Resources resources;
    resources.set_card_mib(card_mib);
    resources.set_host_mib(host_mib);
    resources.set_millicores(millicores);
    return resources;
  }

  bool FitsIn(const Share& room) const {
    return card_mib <= room.card_mib && host_mib <= room.host_mib && millicores <= room.millicores;
  }

  Share operator+(const Share& more) const {
    return {card_mib + more.card_mib, host_mib + more.host_mib, millicores + more.millicores};
  }
};

struct Size {
  // Of one model, on one host.
  uint32_t devices = 1;
  // No card with less memory will do.
  uint32_t least_card_mib = 0;
  // Only with one device. Where that cannot be shared or is too small for this, the task has it to itself.
  std::optional<Share> share;

  static Size From(const storage::v1::TaskSize& size) {
    return {size.peers() + 1, size.least_card_mib(),
            size.has_share() ? std::optional(Share::From(size.share())) : std::nullopt};
  }

  Size Unshared() const { return {devices, least_card_mib}; }
};

// Equal for sizes that need the same devices, and whose shares of a card's memory are within a tenth of each other.
using SizeClass = std::tuple<uint32_t, uint32_t, int>;
inline SizeClass ClassOf(const Size& size) {
  const int step = size.share ? static_cast<int>(10 * std::log1p(size.share->card_mib)) : -1;
  return {size.devices, size.least_card_mib, step};
}

// Parts of devices are counted in thousandths.
inline constexpr int64_t kWholeDevice = 1000;

}  // namespace harrow::scheduler
