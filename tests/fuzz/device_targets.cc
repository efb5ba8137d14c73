// What the vendors' tools, the kernel and a task's log say about cards.

#include <fcntl.h>

#include "agent/devices/vendors.h"
#include "agent/devices/vitals.h"
#include "agent/health/fault_signatures.h"
#include "tests/fuzz/stand_ins.h"
#include "tests/fuzz/target.h"

namespace harrow::fuzz {
namespace {

std::string SendableDevices(const devices::Inventory& inventory) {
  std::string text;
  for (const v1::Device& device : inventory.granted) {
    Require(!device.arch().empty() && !device.env().empty(), "a device has an architecture, and can be pinned");
    text += Sendable(device);
  }
  return text;
}

auto ReaderOfTool(devices::Inventory (*discover)(const devices::DiscoveryOptions&)) {
  return [discover](std::string_view replies) {
    static const Scratch kEmptyHost;
    SetToolReplies(replies);
    return SendableDevices(discover({.intel_tiles = true, .host_root = kEmptyHost.path()}));
  };
}

auto ReaderOfVitals(devices::Vitals (*examine)(const v1::Device&, const devices::DiscoveryOptions&)) {
  return [examine](std::string_view replies) {
    v1::Device card;
    card.set_id("GPU-a");
    card.set_pci("0000:07:00.0");
    SetToolReplies(replies);
    const devices::Vitals vitals = examine(card, {});
    RequireText(vitals.defect, 200);
    for (const auto& [counter, count] : vitals.errors) RequireText(counter, 200);
    return vitals.defect;
  };
}

constexpr const char* kKfdProperties = "sys/class/kfd/kfd/topology/nodes/1/properties";

constexpr const char* kKfdSeed =
    "simd_count 1216\nsimd_per_cu 4\ngfx_target_version 90402\ndevice_id 29857\nlocation_id 1281\ndomain 0\n"
    "drm_render_minor 128\nunique_id 77\n";

void PutHostFile(const fs::path& path, std::string_view content) {
  fs::create_directories(path.parent_path());
  File::Open(path, O_CREAT | O_WRONLY | O_TRUNC).Write(content);
}

std::string ReadKfdNode(std::string_view properties) {
  static const Scratch kHost;
  for (const char* device : {"dev/kfd", "dev/dri/renderD128"}) PutHostFile(kHost.path() / device, "");
  PutHostFile(kHost.path() / kKfdProperties, properties);
  return SendableDevices(devices::AmdDevices({.host_root = kHost.path()}));
}

std::string ReadAmdCounters(std::string_view text) {
  static const Scratch kHost;
  v1::Device card;
  card.set_pci("0000:05:00.0");
  PutHostFile(kHost.path() / kKfdProperties, kKfdSeed);
  for (const char* counter : {"ras/umc_err_count", "mem_info_vram_used"}) {
    PutHostFile(kHost.path() / "sys/bus/pci/devices" / card.pci() / counter, text);
  }
  const devices::Vitals vitals = devices::AmdVitals(card, {.host_root = kHost.path()});
  Require(vitals.defect.empty(), "a counter that cannot be read is no defect");
  Require(vitals.errors.empty() || text.find("ue:") != std::string_view::npos, "only uncorrectable errors count");
  return std::to_string(vitals.errors.size());
}

std::string ReadFaults(std::string_view log) {
  agent::FaultScanner scanner;
  const size_t piece = 1 + log.size() % 23;
  for (size_t at = 0; at < log.size(); at += piece) scanner.Feed(log.substr(at, piece));
  const std::optional<agent::Fault> whole = agent::FindFault(log);
  const std::optional<agent::Fault>& in_pieces = scanner.worst();
  Require(whole && in_pieces ? whole->blame == in_pieces->blame : !whole && !in_pieces,
          "a log in pieces is judged as the whole");
  return whole ? whole->signature : "";
}

constexpr const char* kNvidiaSeed =
    "index, uuid, pci.bus_id, name, memory.total [MiB], compute_cap, driver_version, mig.mode.current\n"
    "0, GPU-a, 00000000:07:00.0, A100, 81920 MiB, 8.0, 550.1, Enabled\n"
    "1, GPU-b, 00000000:08:00.0, A100, [N/A], 8.0, 550.1, Disabled\n"
    "\fGPU 0: A100 (UUID: GPU-a)\n  MIG 3g.40gb Device 0: (UUID: MIG-c)\n";

constexpr const char* kXpuJsonSeed =
    R"({"device_list": [{"device_id": 0, "uuid": "a", "device_name": "GPU Max 1550", "pci_bdf_address": "0000:29:00.0"}]})"
    "\fa warning\n"
    R"({"device_id": 0, "number_of_tiles": 2, "memory_physical_size_byte": "68719476736", "pci_device_id": "0xbd5"})";

constexpr const char* kXpuTableSeed =
    "\f| 0 | Device Name: Max 1100 |\n|   | UUID: a |\n|   | PCI BDF Address: 0000:29:00.0 |\n"
    "|   | DRM Device: /dev/dri/card1 |\n";

constexpr const char* kNvidiaHealthSeed =
    "uuid, pci.bus_id, memory.used [MiB], ecc.errors.uncorrected.volatile.total, remapped_rows.pending, "
    "remapped_rows.failure, gpu_recovery_action\nGPU-a, 00000000:07:00.0, 4 MiB, 2, Yes, 0, Reset\n"
    "Unable to determine the device handle for GPU0000:07:00.0: Unknown Error\n";

constexpr const char* kXpuHealthSeed =
    R"({"device_id": 0, "pci_bdf_address": "0000:07:00.0"})"
    "\fTimestamp, DeviceId, Reset Counter, GPU Memory Used (MiB)\n06:14:46.000, 0, 1, 28.5\n";

}  // namespace

Targets DeviceTargets() {
  using enum Target::Input;
  return {
      {"nvidia-smi", kBytes, ReaderOfTool(devices::NvidiaDevices), {kNvidiaSeed}},
      {"xpu-smi", kBytes, ReaderOfTool(devices::IntelDevices), {kXpuJsonSeed, kXpuTableSeed}},
      {"nvidia-health", kBytes, ReaderOfVitals(devices::NvidiaVitals), {kNvidiaHealthSeed}},
      {"xpu-health", kBytes, ReaderOfVitals(devices::IntelVitals), {kXpuHealthSeed}},
      {"amd-kfd", kBytes, ReadKfdNode, {kKfdSeed}},
      {"amd-health", kBytes, ReadAmdCounters, {"ue: 2\nce: 7\n", "297762816\n"}},
      {"fault-signatures",
       kBytes,
       ReadFaults,
       {"NVRM: Xid (PCI:0000:9b:00): 79, pid=1", "GPU HANG\nGPU reset(2) failed"}},
  };
}

}  // namespace harrow::fuzz
