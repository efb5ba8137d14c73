#include "agent/devices/discovery.h"

#include <fmt/ranges.h>

#include <array>
#include <nlohmann/json.hpp>

#include "agent/devices/allocation.h"
#include "agent/devices/capacity.h"
#include "agent/devices/cpu.h"
#include "agent/devices/sysfs.h"
#include "agent/devices/vendors.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/names.h"
#include "common/base/text.h"

namespace harrow::devices {
namespace {

std::vector<v1::Device> GrantedGpus(const DiscoveryOptions& options) {
  if (SlurmGrantedNoGpu()) {
    log::Info("this Slurm job was granted no GPU, so the agent uses none");
    return {};
  }
  constexpr std::array kVendors = {std::pair{"NVIDIA", &NvidiaDevices}, std::pair{"AMD", &AmdDevices},
                                   std::pair{"Intel", &IntelDevices}};
  std::vector<v1::Device> gpus;
  Names problems;
  for (const auto& [vendor, take_inventory] : kVendors) {
    try {
      const Inventory inventory = take_inventory(options);
      if (inventory.visible > 0 && inventory.granted.empty()) {
        log::Warning("the device masks that the agent inherited leave it no {} card", vendor);
      }
      for (const v1::Device& device : inventory.granted) {
        v1::Device& gpu = gpus.emplace_back(device);
        if (gpu.has_memory_mib() && !inventory.exclusive.contains(gpu.id())) {
          gpu.mutable_capacity()->set_card_mib(gpu.memory_mib());
        }
      }
    } catch (const Error& error) {
      problems.push_back(fmt::format("cannot use {} cards: {}", vendor, error.what()));
    }
  }
  if (gpus.empty() && !problems.empty()) {
    throw FailedPrecondition("{}. To run on the CPUs alone, pass --cards none or set HARROW_CARDS=none",
                             fmt::join(problems, ". Also, "));
  }
  // One vendor's tool is often installed beside another's cards.
  for (const std::string& problem : problems) log::Warning("{}", problem);
  return gpus;
}

void KeepCards(const std::set<uint64_t>& wanted, std::vector<v1::Device>& gpus) {
  std::set<uint64_t> found;
  for (const v1::Device& gpu : gpus) found.insert(gpu.card());
  for (const uint64_t card : wanted) {
    if (found.contains(card)) continue;
    throw InvalidInput("--cards names card {}, but this agent can use {}", card,
                       found.empty() ? "no card" : fmt::format("only {}", fmt::join(found, ",")));
  }
  std::erase_if(gpus, [&](const v1::Device& gpu) { return !wanted.contains(gpu.card()); });
}

}  // namespace

std::optional<std::set<uint64_t>> ParseCards(std::string_view text) {
  if (text == "all") return std::nullopt;
  std::set<uint64_t> cards;
  if (text == "none") return cards;
  for (const std::string& entry : SplitCommas(text)) {
    const std::optional<uint64_t> card = ParseUnsigned(entry);
    if (!card) throw InvalidInput("--cards takes numbers such as 0,2, or all, or none; not {}", Quoted(entry));
    cards.insert(*card);
  }
  if (cards.empty()) throw InvalidInput("--cards is empty; give numbers such as 0,2, or all, or none");
  return cards;
}

std::vector<v1::Device> Discover(const DiscoveryOptions& options) {
  std::vector<v1::Device> devices;
  if (!options.cards || !options.cards->empty()) devices = GrantedGpus(options);
  if (options.cards) KeepCards(*options.cards, devices);
  DivideHost(options.host_root, devices);
  std::ranges::move(CpuSlots(options.cpu_slots), std::back_inserter(devices));
  return devices;
}

std::string ToJson(const std::vector<v1::Device>& devices) {
  using Json = nlohmann::ordered_json;
  Json list = Json::array();
  for (const v1::Device& device : devices) {
    list.push_back({{"id", device.id()},
                    {"vendor", device.vendor()},
                    {"arch", device.arch()},
                    {"name", device.name()},
                    {"card", device.has_card() ? Json(device.card()) : Json()},
                    {"pci", device.pci()},
                    {"memory_mib", device.has_memory_mib() ? Json(device.memory_mib()) : Json()},
                    {"driver_version", device.driver_version()},
                    {"cpus", std::vector(device.cpus().begin(), device.cpus().end())},
                    {"env", Sorted(device.env())},
                    {"linked", Names(device.linked_ids().begin(), device.linked_ids().end())}});
  }
  return list.dump(2);
}

}  // namespace harrow::devices
