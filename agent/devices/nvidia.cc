#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "agent/devices/allocation.h"
#include "agent/devices/pinning.h"
#include "agent/devices/sysfs.h"
#include "agent/devices/tool.h"
#include "agent/devices/vendors.h"
#include "agent/devices/vitals.h"
#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"

namespace harrow::devices {
namespace {

struct NvidiaCard {
  v1::Device whole;
  bool mig = false;
  // What tasks can run on: the whole card, or its MIG instances.
  std::vector<v1::Device> devices;
};

std::string_view FirstWord(std::string_view text) { return text.substr(0, text.find(' ')); }

// A card that needs a reset says so in place of other values, also where the driver lacks this column.
constexpr const char* kResetColumn = "gpu_recovery_action";

// Cells by column name, without the header's units. Lines that do not fit the header are warnings.
std::vector<Values> ParseSmiCsv(std::string_view text) {
  Names header;
  std::vector<Values> rows;
  for (const std::string_view line : Split(text, '\n')) {
    const auto cells = Split(line, ',');
    if (std::ranges::count(header, "uuid") == 0) {
      header.clear();
      for (const std::string_view cell : cells) header.emplace_back(FirstWord(Trimmed(cell)));
    } else if (cells.size() == header.size()) {
      Values& row = rows.emplace_back();
      for (size_t i = 0; i < cells.size(); ++i) {
        const std::string_view cell = Trimmed(cells[i]);
        if (cell == "[GPU requires reset]") row[kResetColumn] = "Reset";
        row.emplace(header[i], cell.starts_with('[') || cell == "N/A" ? "" : cell);
      }
    }
  }
  return rows;
}

NvidiaCard NvidiaCardFrom(Values& row, size_t position) {
  v1::Device card;
  card.set_id(row["uuid"]);
  card.set_vendor("nvidia");
  std::erase(row["compute_cap"], '.');
  card.set_arch(row["compute_cap"].empty() ? "unknown" : "sm_" + row["compute_cap"]);
  card.set_name(row["name"]);
  constexpr uint64_t kMaxIndex = 1023;
  const std::optional<uint64_t> index = ParseUnsigned(row["index"]);
  card.set_card(index && *index <= kMaxIndex ? *index : position);
  card.set_pci(NormalPciAddress(row["pci.bus_id"]));
  if (const auto mib = ParseUnsigned(FirstWord(row["memory.total"]))) card.set_memory_mib(*mib);
  card.set_driver_version(row["driver_version"]);
  card.set_is_combinable(true);
  return {.whole = card, .mig = row["mig.mode.current"] == "Enabled"};
}

std::vector<NvidiaCard> QueryNvidiaCards(const DiscoveryOptions& options) {
  const ToolReply reply = RunTool(
      {"nvidia-smi", "--query-gpu=index,uuid,pci.bus_id,name,memory.total,compute_cap,driver_version,mig.mode.current",
       "--format=csv"},
      options.tool_timeout);
  std::vector<NvidiaCard> cards;
  for (Values& row : ParseSmiCsv(reply.output)) {
    if (row["uuid"].starts_with("GPU-")) cards.push_back(NvidiaCardFrom(row, cards.size()));
  }
  if (cards.empty()) throw Unavailable("{}; repair the driver until nvidia-smi lists the cards", reply.account);
  if (!reply.succeeded) log::Warning("{}; going on with the {} listed", reply.account, Count(cards.size(), "card"));
  return cards;
}

// `profile` is such as 3g.40gb, or 1g.10gb+me.
v1::Device MigInstance(v1::Device device, std::string_view profile, std::string_view uuid) {
  device.set_id(std::string(uuid));
  device.set_name(fmt::format("{} MIG {}", device.name(), profile));
  device.clear_memory_mib();
  // CUDA would see only the first.
  device.clear_is_combinable();
  const std::string_view up_to_size = profile.substr(0, profile.find("gb"));
  if (const auto gib = ParseUnsigned(up_to_size.substr(up_to_size.rfind('.') + 1))) device.set_memory_mib(*gib << 10);
  return device;
}

// In `nvidia-smi -L`, a card's line is followed by one such as "MIG 3g.40gb Device 0: (UUID: MIG-…)" for each instance.
std::vector<v1::Device> MigInstances(const v1::Device& card, std::string_view listing) {
  constexpr std::string_view kUuidLabel = "(UUID: ";
  std::vector<v1::Device> instances;
  bool under_card = false;
  for (const std::string_view indented : Split(listing, '\n')) {
    const std::string_view line = Trimmed(indented);
    const size_t label = line.find(kUuidLabel);
    if (label == std::string_view::npos || !line.ends_with(')')) continue;
    std::string_view uuid = line.substr(label + kUuidLabel.size());
    uuid.remove_suffix(1);
    if (!line.starts_with("MIG ")) {
      under_card = uuid == card.id();
    } else if (under_card) {
      instances.push_back(MigInstance(card, FirstWord(line.substr(4)), uuid));
      instances.back().set_tile(instances.size() - 1);
    }
  }
  return instances;
}

void DivideNvidiaCards(std::vector<NvidiaCard>& cards, const DiscoveryOptions& options) {
  ToolReply listing;
  if (std::ranges::any_of(cards, &NvidiaCard::mig)) listing = RunTool({"nvidia-smi", "-L"}, options.tool_timeout);
  for (NvidiaCard& card : cards) {
    card.devices = card.mig ? MigInstances(card.whole, listing.output) : std::vector{card.whole};
    if (card.devices.empty()) log::Warning("NVIDIA card {} is in MIG mode and has no instance", card.whole.card());
  }
  if (std::ranges::all_of(cards, [](const NvidiaCard& card) { return card.devices.empty(); })) {
    throw Unavailable("MIG is on, but {}; create instances or turn MIG off", listing.account);
  }
}

// For what the cards can be used without.
std::string AskIfItAnswers(const Names& command, const DiscoveryOptions& options) try {
  return RunTool(command, options.tool_timeout).output;
} catch (const DeadlineExceeded& hang) {
  log::Warning("{}", hang.what());
  return "";
}

// `nvidia-smi topo -m` has a row for each card, such as "GPU1  NV12  X  SYS", and its first columns are the same cards.
void AddNvLinks(std::vector<NvidiaCard>& cards, const DiscoveryOptions& options) {
  if (cards.size() < 2) return;
  const std::string matrix = AskIfItAnswers({"nvidia-smi", "topo", "-m"}, options);
  std::vector<std::pair<NvidiaCard*, std::vector<std::string_view>>> rows;
  for (const std::string_view line : Split(matrix, '\n')) {
    auto cells = Split(line, '\t');
    const auto is_named = [&](const NvidiaCard& card) {
      return cells.front() == fmt::format("GPU{}", card.whole.card());
    };
    if (const auto card = std::ranges::find_if(cards, is_named); card != cards.end()) {
      rows.emplace_back(&*card, std::move(cells));
    }
  }
  for (const auto& [card, cells] : rows) {
    for (size_t other = 0; other < rows.size() && other + 1 < cells.size(); ++other) {
      if (Trimmed(cells[other + 1]).starts_with("NV")) card->whole.add_linked_ids(rows[other].first->whole.id());
    }
  }
}

std::set<std::string> CardsForOneProcess(const DiscoveryOptions& options) {
  std::set<std::string> ids;
  for (Values& row :
       ParseSmiCsv(AskIfItAnswers({"nvidia-smi", "--query-gpu=uuid,compute_mode", "--format=csv"}, options))) {
    if (row["compute_mode"].starts_with("Exclusive")) ids.insert(row["uuid"]);
  }
  return ids;
}

// The ids of the devices that a mask names, by themselves or by their card.
std::set<std::string> NvidiaIdsIn(std::optional<Names> mask, const std::vector<NvidiaCard>& cards) {
  Names uuids;
  for (const NvidiaCard& card : cards) {
    // A lost card keeps its number.
    uuids.resize(std::max(uuids.size(), size_t{card.whole.card()} + 1));
    uuids[card.whole.card()] = card.whole.id();
  }
  std::set<std::string> ids;
  if (mask) {
    const auto is_instance = [](const std::string& entry) { return entry.starts_with("MIG-"); };
    std::ranges::copy_if(*mask, std::inserter(ids, ids.end()), is_instance);
    std::erase_if(*mask, is_instance);
  }
  for (const size_t position : ApplyMask(mask, uuids)) {
    for (const NvidiaCard& card : cards) {
      if (card.whole.card() != position) continue;
      for (const v1::Device& device : card.devices) ids.insert(device.id());
    }
  }
  return ids;
}

// A privileged container sees every card, whatever it was granted. Numbers here are the host's, so only UUIDs count.
std::optional<Names> ContainerGrant() {
  std::optional<Names> grant = InheritedMask("NVIDIA_VISIBLE_DEVICES");
  if (!grant || grant->empty()) return std::nullopt;
  const std::string& first = grant->front();
  if (first == "none" || first.starts_with("GPU-") || first.starts_with("MIG-")) return grant;
  return std::nullopt;
}

void CheckNoNvidiaCard(const fs::path& root) {
  constexpr uint64_t kVgaController = 0x0300;
  constexpr uint64_t k3dController = 0x0302;
  if (InKubernetesPod() && !IsPresent(root / "dev/nvidiactl")) return;
  for (const PciFunction& function : PciFunctions(root, 0x10de)) {
    if (function.kind == k3dController || (function.kind == kVgaController && function.driver == "nvidia")) {
      throw Unavailable("there is a card at {}, but nvidia-smi is not on PATH; install it", function.address);
    }
  }
}

// Of the card at `pci`, or for "" of all. One field that the driver does not know fails the whole query, so the newer
// ones are dropped in turn.
ToolReply QueryNvidiaHealth(const std::string& pci, absl::Duration timeout) {
  constexpr std::array kNewerFields = {",remapped_rows.pending,remapped_rows.failure,gpu_recovery_action",
                                       ",remapped_rows.pending,remapped_rows.failure", ""};
  ToolReply reply;
  for (const char* newer : kNewerFields) {
    const std::string query =
        fmt::format("--query-gpu=uuid,pci.bus_id,memory.used,ecc.errors.uncorrected.volatile.total{}", newer);
    Names command = {"nvidia-smi", query, "--format=csv"};
    if (!pci.empty()) command.push_back("--id=" + pci);
    reply = RunTool(command, timeout);
    if (!ParseSmiCsv(reply.output).empty()) break;
  }
  return reply;
}

// As in "Unable to determine the device handle for GPU0000:65:00.0: Unknown Error".
bool SaysCardIsLost(std::string_view output, const std::string& pci) {
  return !pci.empty() && std::ranges::any_of(Split(output, '\n'), [&](std::string_view line) {
    return line.starts_with("Unable to determine the device handle") &&
           absl::AsciiStrToLower(std::string(line)).find(pci) != std::string::npos;
  });
}

Vitals NvidiaVitalsFrom(Values& row, bool is_whole_card) {
  Vitals vitals;
  if (is_whole_card) vitals.used_mib = ParseUnsigned(FirstWord(row["memory.used"]));
  if (const auto count = ParseUnsigned(row["ecc.errors.uncorrected.volatile.total"])) {
    vitals.errors["uncorrected ECC errors"] = *count;
  }
  // Drivers have written these two both as words and as numbers.
  const auto is_set = [](const std::string& flag) { return flag == "Yes" || ParseUnsigned(flag) > uint64_t{0}; };
  if (const std::string& pending = row["remapped_rows.pending"]; !pending.empty()) {
    vitals.errors["pending row remaps"] = is_set(pending) ? 1 : 0;
  }
  if (is_set(row["remapped_rows.failure"])) vitals.defect = "has failed to remap a row of its memory";
  if (const std::string& action = row[kResetColumn]; !action.empty() && action != "None") {
    vitals.defect = fmt::format("needs the recovery action {}", Quoted(action));
  }
  return vitals;
}

Vitals NvidiaVitalsIn(const ToolReply& reply, const v1::Device& device) {
  const bool is_whole_card = !device.id().starts_with("MIG-");
  bool lists_others = false;
  for (Values& row : ParseSmiCsv(reply.output)) {
    if (is_whole_card ? row["uuid"] == device.id() : NormalPciAddress(row["pci.bus_id"]) == device.pci()) {
      return NvidiaVitalsFrom(row, is_whole_card);
    }
    lists_others |= row["uuid"].starts_with("GPU-");
  }
  if (lists_others || SaysCardIsLost(reply.output, device.pci())) return {.defect = kVanished};
  return {.is_unknown = true};
}

}  // namespace

Vitals NvidiaVitals(const v1::Device& device, const DiscoveryOptions& options) {
  // One dead card can hang a query of all. Only that, though, tells a card that has gone from a tool that fails.
  Vitals vitals = NvidiaVitalsIn(QueryNvidiaHealth(device.pci(), options.tool_timeout), device);
  try {
    return vitals.is_unknown ? NvidiaVitalsIn(QueryNvidiaHealth("", options.tool_timeout), device) : vitals;
  } catch (const DeadlineExceeded&) {
    return vitals;
  }
}

Inventory NvidiaDevices(const DiscoveryOptions& options) {
  if (!IsOnPath("nvidia-smi")) {
    CheckNoNvidiaCard(options.host_root);
    return {};
  }
  std::vector<NvidiaCard> cards = QueryNvidiaCards(options);
  // CUDA's first user after a boot would load the driver's memory module by this setuid helper. No confined task can.
  if (IsOnPath("nvidia-modprobe")) RunTool({"nvidia-modprobe", "-u", "-c=0"}, options.tool_timeout);
  AddNvLinks(cards, options);
  DivideNvidiaCards(cards, options);
  const auto in_mask = NvidiaIdsIn(GrantedMask({"CUDA_VISIBLE_DEVICES"}, cards.size()), cards);
  const auto in_container = NvidiaIdsIn(ContainerGrant(), cards);
  Inventory inventory = {.exclusive = CardsForOneProcess(options)};
  for (NvidiaCard& card : cards) {
    for (v1::Device& device : card.devices) {
      ++inventory.visible;
      if (!in_mask.contains(device.id()) || !in_container.contains(device.id())) continue;
      Values pins = HideAllGpus();
      pins["CUDA_VISIBLE_DEVICES"] = device.id();
      device.mutable_env()->insert(pins.begin(), pins.end());
      for (const uint32_t cpu : LocalCpus(options.host_root, device.pci())) device.add_cpus(cpu);
      inventory.granted.push_back(device);
    }
  }
  return inventory;
}

}  // namespace harrow::devices
