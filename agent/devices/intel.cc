#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <numeric>

#include "agent/devices/allocation.h"
#include "agent/devices/pinning.h"
#include "agent/devices/sysfs.h"
#include "agent/devices/tool.h"
#include "agent/devices/vendors.h"
#include "agent/devices/vitals.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace harrow::devices {
namespace {

struct IntelCard {
  v1::Device whole;
  std::string drm_device;
  size_t tiles = 1;
  // Level Zero's numbers: the card's when it counts cards, and its first tile's when it counts tiles.
  size_t composite_index = 0;
  size_t flat_index = 0;
};

bool IsPonteVecchio(uint64_t device_id) {
  constexpr std::array<uint64_t, 5> kIds = {0x0bd5, 0x0bd6, 0x0bd9, 0x0bda, 0x0bdb};
  return std::ranges::count(kIds, device_id) > 0;
}

// The facts of each card in xpu-smi's JSON, which is a `device_list` or one card. Warnings may surround it.
std::vector<Values> ParseXpuJson(std::string_view text) {
  const std::string_view up_to_end = text.substr(0, text.rfind('}') + 1);
  // The library copies and prints by recursion, so what is nested deeper than any fact is dropped.
  const auto is_shallow = [](int depth, auto /*event*/, const auto& /*value*/) { return depth < 10; };
  nlohmann::json reply;
  for (const std::string_view line : Split(up_to_end, '\n')) {
    if (!line.starts_with('{')) continue;
    reply = nlohmann::json::parse(up_to_end.substr(line.data() - up_to_end.data()), is_shallow, false);
    if (reply.is_object()) break;
  }
  std::vector<Values> cards;
  if (!reply.is_object()) return cards;
  for (const nlohmann::json& card : reply.value("device_list", nlohmann::json::array({reply}))) {
    if (!card.contains("device_id")) continue;
    Values& facts = cards.emplace_back();
    for (const auto& [key, value] : card.items()) {
      facts[key] = value.is_string() ? value.get<std::string>() : value.dump();
    }
  }
  return cards;
}

// The same from its plain table, whose rows are "| 0 | Device Name: … |" and then "|   | Label: … |".
std::vector<Values> ParseXpuTable(std::string_view text) {
  static const Values kJsonKeys = {{"Device Name", "device_name"},
                                   {"SOC UUID", "uuid"},
                                   {"UUID", "uuid"},
                                   {"PCI BDF Address", "pci_bdf_address"},
                                   {"DRM Device", "drm_device"}};
  std::vector<Values> cards;
  for (const std::string_view line : Split(text, '\n')) {
    const auto cells = Split(line, '|');
    if (cells.size() < 3) continue;
    if (ParseUnsigned(Trimmed(cells[1]))) cards.emplace_back()["device_id"] = Trimmed(cells[1]);
    const size_t colon = cells[2].find(':');
    const auto key = kJsonKeys.find(std::string(Trimmed(cells[2].substr(0, colon))));
    if (!cards.empty() && key != kJsonKeys.end()) cards.back()[key->second] = Trimmed(cells[2].substr(colon + 1));
  }
  return cards;
}

std::vector<Values> ListXpuCards(absl::Duration timeout) {
  const ToolReply reply = RunTool({"xpu-smi", "discovery", "-j"}, timeout);
  std::vector<Values> cards = ParseXpuJson(reply.output);
  if (cards.empty()) cards = ParseXpuTable(RunTool({"xpu-smi", "discovery"}, timeout).output);
  if (cards.empty()) {
    throw Unavailable("{}; check the driver, and that this user may open /dev/dri/renderD*", reply.account);
  }
  return cards;
}

// Memory, tiles and the driver's version take a call for each card. A card can work without them.
void AddXpuDetails(std::vector<Values>& cards, absl::Duration timeout) try {
  for (Values& card : cards) {
    const ToolReply reply = RunTool({"xpu-smi", "discovery", "-d", card["device_id"], "-j"}, timeout);
    std::vector<Values> details = ParseXpuJson(reply.output);
    if (details.size() == 1) {
      card.merge(details.front());
    } else {
      log::Warning("the memory and driver of Intel card {} are unknown: {}", card["device_id"], reply.account);
    }
  }
} catch (const Error& error) {
  log::Warning("the memory and driver of some Intel cards are unknown: {}", error.what());
}

IntelCard IntelCardFrom(Values& facts) {
  v1::Device card;
  card.set_id(facts["uuid"]);
  card.set_vendor("intel");
  card.set_name(facts["device_name"]);
  const uint64_t device_id = ParseUnsigned(facts["pci_device_id"]).value_or(0);
  const bool is_pvc = IsPonteVecchio(device_id) || card.name().find("GPU Max") != std::string::npos;
  card.set_arch(is_pvc ? "pvc" : fmt::format("intel_{:04x}", device_id));
  card.set_card(ParseUnsigned(facts["device_id"]).value_or(0));
  card.set_pci(NormalPciAddress(facts["pci_bdf_address"]));
  if (const auto bytes = ParseUnsigned(facts["memory_physical_size_byte"])) card.set_memory_mib(*bytes >> 20);
  card.set_driver_version(facts["driver_version"]);
  const uint64_t tiles = ParseUnsigned(facts["number_of_tiles"]).value_or(card.name().ends_with("Max 1550") ? 2 : 1);
  return {.whole = card, .drm_device = facts["drm_device"], .tiles = std::clamp<size_t>(tiles, 1, 16)};
}

// The cards that Level Zero numbers, in its order.
std::vector<IntelCard> UsableIntelCards(const DiscoveryOptions& options) {
  std::vector<Values> listed = ListXpuCards(options.tool_timeout);
  AddXpuDetails(listed, options.tool_timeout);
  std::vector<IntelCard> cards;
  for (Values& facts : listed) {
    const auto has_same_uuid = [&](Values& other) { return other["uuid"] == facts["uuid"]; };
    v1::Device& card = cards.emplace_back(IntelCardFrom(facts)).whole;
    if (card.id().empty() || std::ranges::count_if(listed, has_same_uuid) > 1) card.set_id("intel-" + card.pci());
    for (const std::string& node : FolderEntries(PciFolder(options.host_root, card.pci()) / "drm")) {
      if (node.starts_with("renderD")) card.set_render_node("/dev/dri/" + node);
    }
  }
  // A container holds only the nodes of the cards that it was granted.
  const auto lacks_node = [&](const IntelCard& card) {
    return !IsPresent(options.host_root / fs::path(card.drm_device).relative_path());
  };
  if (!std::ranges::all_of(cards, lacks_node)) std::erase_if(cards, lacks_node);
  size_t tiles = 0;
  for (size_t i = 0; i < cards.size(); ++i) {
    cards[i].composite_index = i;
    cards[i].flat_index = tiles;
    tiles += cards[i].tiles;
  }
  return cards;
}

std::vector<size_t> GrantedTiles(const IntelCard& card, const std::optional<Names>& mask) {
  const std::string hierarchy = Variable("ZE_FLAT_DEVICE_HIERARCHY");
  // Slurm counts cards without saying so. Left to itself, the driver counts tiles.
  const bool counts_cards = InSlurmJob() ? hierarchy.empty() || hierarchy == "COMPOSITE" : hierarchy == "COMPOSITE";
  std::vector<size_t> tiles;
  for (size_t tile = 0; tile < card.tiles; ++tile) {
    const std::string number = std::to_string(counts_cards ? card.composite_index : card.flat_index + tile);
    const std::string dotted = fmt::format("{}.{}", card.composite_index, tile);
    if (!mask || std::ranges::count(*mask, number) + std::ranges::count(*mask, dotted) > 0) tiles.push_back(tile);
  }
  return tiles;
}

v1::Device PinnedInLevelZero(v1::Device device, const std::string& hierarchy, const std::string& mask) {
  Values pins = HideAllGpus();
  pins["ZE_FLAT_DEVICE_HIERARCHY"] = hierarchy;
  pins["ZE_AFFINITY_MASK"] = mask;
  // The order that xpu-smi uses.
  pins["ZE_ENABLE_PCI_ID_DEVICE_ORDER"] = "1";
  device.mutable_env()->insert(pins.begin(), pins.end());
  device.set_is_combinable(true);
  return device;
}

v1::Device IntelTile(const IntelCard& card, size_t tile) {
  v1::Device device = PinnedInLevelZero(card.whole, "FLAT", std::to_string(card.flat_index + tile));
  device.set_id(fmt::format("{}.{}", device.id(), tile));
  device.set_name(device.name() + " (1 tile)");
  device.set_tile(tile);
  device.set_tiles_on_card(card.tiles);
  if (device.has_memory_mib()) device.set_memory_mib(device.memory_mib() / card.tiles);
  return device;
}

// Left to itself, the driver shows a card's tiles as separate devices, and a program that wants one takes the first.
v1::Device WholeIntelCard(const IntelCard& card) {
  if (card.tiles == 1 || Variable("ZE_FLAT_DEVICE_HIERARCHY") == "COMPOSITE") {
    return PinnedInLevelZero(card.whole, "COMPOSITE", std::to_string(card.composite_index));
  }
  std::vector<size_t> tiles(card.tiles);
  std::iota(tiles.begin(), tiles.end(), card.flat_index);
  return PinnedInLevelZero(card.whole, "FLAT", absl::StrJoin(tiles, ","));
}

void CheckNoIntelCard(const fs::path& root) {
  if (InKubernetesPod() && !IsPresent(root / "dev/dri")) return;
  for (const PciFunction& function : PciFunctions(root, 0x8086)) {
    if (IsPonteVecchio(function.device_id)) {
      throw Unavailable("there is a card at {}, but xpu-smi is not on PATH; install it", function.address);
    }
  }
}

// The whole numbers in the first row of `xpu-smi dump`, by their column's name.
std::map<std::string, uint64_t> ParseXpuDump(std::string_view text) {
  std::vector<std::string_view> header;
  std::map<std::string, uint64_t> numbers;
  for (const std::string_view line : Split(text, '\n')) {
    const auto cells = Split(line, ',');
    if (line.starts_with("Timestamp,")) {
      header = cells;
    } else if (cells.size() == header.size()) {
      for (size_t i = 0; i < cells.size(); ++i) {
        if (const auto number = ParseUnsigned(Trimmed(cells[i].substr(0, cells[i].find('.'))))) {
          numbers.emplace(Trimmed(header[i]), *number);
        }
      }
    }
  }
  return numbers;
}

}  // namespace

Vitals IntelVitals(const v1::Device& device, const DiscoveryOptions& options) {
  // Listed each time, because the cards after one that has vanished get new numbers.
  std::vector<Values> cards = ParseXpuJson(RunTool({"xpu-smi", "discovery", "-j"}, options.tool_timeout).output);
  const auto card = std::ranges::find_if(
      cards, [&](Values& facts) { return NormalPciAddress(facts["pci_bdf_address"]) == device.pci(); });
  if (card == cards.end()) return cards.empty() ? Vitals{.is_unknown = true} : Vitals{.defect = kVanished};

  const ToolReply dump =
      RunTool({"xpu-smi", "dump", "-d", (*card)["device_id"], "-n", "1", "-m", "12,16,18,30"}, options.tool_timeout);
  static const Values kErrorColumns = {{"Reset Counter", "resets"},
                                       {"Cache Errors Uncorrectable", "uncorrectable cache errors"},
                                       {"GPU Memory Errors Uncorrectable", "uncorrectable memory errors"}};
  Vitals vitals;
  for (const auto& [column, number] : ParseXpuDump(dump.output)) {
    if (kErrorColumns.contains(column)) vitals.errors[kErrorColumns.at(column)] = number;
    if (column == "GPU Memory Used (MiB)" && !device.has_tile()) vitals.used_mib = number;
  }
  return vitals;
}

Inventory IntelDevices(const DiscoveryOptions& options) {
  constexpr std::string_view kIntegratedGraphics = "0000:00:02.0";
  if (!IsOnPath("xpu-smi")) {
    CheckNoIntelCard(options.host_root);
    return {};
  }
  std::vector<IntelCard> cards = UsableIntelCards(options);
  std::optional<Names> mask = GrantedMask({"ZE_AFFINITY_MASK"}, cards.size());
  // To Level Zero an empty mask is no mask.
  if (InheritedMask("ZE_AFFINITY_MASK") == Names()) mask.reset();
  Inventory inventory;
  for (IntelCard& card : cards) {
    if (card.whole.pci() == kIntegratedGraphics) continue;
    ++inventory.visible;
    for (const uint32_t cpu : LocalCpus(options.host_root, card.whole.pci())) card.whole.add_cpus(cpu);
    const std::vector<size_t> tiles = GrantedTiles(card, mask);
    if (tiles.size() == card.tiles && (card.tiles == 1 || !options.intel_tiles)) {
      inventory.granted.push_back(WholeIntelCard(card));
    } else {
      for (const size_t tile : tiles) inventory.granted.push_back(IntelTile(card, tile));
    }
  }
  return inventory;
}

}  // namespace harrow::devices
