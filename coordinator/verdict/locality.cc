#include "coordinator/verdict/locality.h"

#include <algorithm>
#include <cmath>

namespace harrow::verdict {
namespace {

constexpr size_t kMinTasks = 3;
constexpr double kMaxChance = 0.1;

}  // namespace

std::optional<Locality> LocalityOf(std::span<const Site> failures, size_t tasks, std::span<const Site> all) {
  if (failures.empty() || tasks < kMinTasks) return std::nullopt;
  const Site& first = failures.front();
  const auto anywhere = [](const Site&) { return true; };
  const auto on_driver = [&](const Site& site) { return site.driver == first.driver; };
  const auto on_host = [&](const Site& site) { return on_driver(site) && site.host == first.host; };
  const auto on_card = [&](const Site& site) { return on_host(site) && site.card == first.card; };

  const auto stands_out = [&](const auto& is_there, const auto& is_peer) {
    if (!std::ranges::all_of(failures, is_there)) return false;
    const double share = static_cast<double>(std::ranges::count_if(all, is_there)) /
                         static_cast<double>(std::ranges::count_if(all, is_peer));
    // The first failure only names the place.
    return std::pow(share, tasks - 1) <= kMaxChance;
  };
  if (stands_out(on_card, on_host)) return {{"card", first.host + '/' + first.card}};
  if (stands_out(on_host, on_driver)) return {{"host", first.host}};
  if (stands_out(on_driver, anywhere)) return {{"driver", first.driver}};
  return std::nullopt;
}

}  // namespace harrow::verdict
