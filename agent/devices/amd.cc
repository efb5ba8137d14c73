#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "agent/devices/allocation.h"
#include "agent/devices/pinning.h"
#include "agent/devices/sysfs.h"
#include "agent/devices/vendors.h"
#include "agent/devices/vitals.h"
#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::devices {
namespace {

// A card, a die or a partition in the kernel's KFD topology.
struct KfdNode {
  // With function 0. KFD puts a partition's number in the function's place.
  std::string pci;
  uint64_t partition = 0;
  // As ROCr spells it; empty if there is none. A card's partitions may share one.
  std::string uuid;
  uint64_t device_id = 0;
  uint64_t gfx_version = 0;
  uint64_t compute_units = 0;
  uint64_t memory_bytes = 0;
  std::optional<uint64_t> numa_node;
  fs::path render_device;
  uint64_t number = 0;
  // The numbers of the nodes that it reaches over xGMI.
  std::set<uint64_t> linked;
};

std::map<std::string, uint64_t> KfdProperties(const fs::path& folder) {
  std::map<std::string, uint64_t> properties;
  const std::string text = ReadAttribute(folder / "properties");
  for (const std::string_view line : Split(text, '\n')) {
    const auto words = Split(Trimmed(line), ' ');
    if (words.size() == 2) properties.emplace(words[0], ParseUnsigned(words[1]).value_or(0));
  }
  return properties;
}

// KFD numbers its CPU nodes as the kernel numbers NUMA nodes.
std::optional<uint64_t> LinkedCpuNode(const fs::path& node) {
  for (const std::string& link : FolderEntries(node / "io_links")) {
    const uint64_t other = KfdProperties(node / "io_links" / link)["node_to"];
    if (KfdProperties(node.parent_path() / std::to_string(other))["cpu_cores_count"] > 0) return other;
  }
  return std::nullopt;
}

std::set<uint64_t> NodesOverXgmi(const fs::path& node) {
  constexpr uint64_t kXgmi = 11;
  std::set<uint64_t> linked;
  for (const std::string& link : FolderEntries(node / "io_links")) {
    auto properties = KfdProperties(node / "io_links" / link);
    if (properties["type"] == kXgmi) linked.insert(properties["node_to"]);
  }
  return linked;
}

// The GPU nodes that can be read, in ROCr's order.
std::vector<KfdNode> ReadKfdNodes(const fs::path& root) {
  const fs::path topology = root / "sys/class/kfd/kfd/topology/nodes";
  Names numbers = FolderEntries(topology);
  std::ranges::sort(numbers, {}, [](const std::string& number) { return ParseUnsigned(number); });
  std::vector<KfdNode> nodes;
  for (const std::string& number : numbers) {
    const fs::path folder = topology / number;
    auto properties = KfdProperties(folder);
    if (properties["simd_count"] == 0) continue;
    const uint64_t location = properties["location_id"];
    nodes.push_back(
        {.pci = fmt::format("{:04x}:{:02x}:{:02x}.0", properties["domain"], location >> 8, (location >> 3) & 31),
         .partition = location & 7,
         .uuid = properties["unique_id"] == 0 ? "" : fmt::format("GPU-{:016x}", properties["unique_id"]),
         .device_id = properties["device_id"],
         .gfx_version = properties["gfx_target_version"],
         .compute_units = properties["simd_count"] / std::max<uint64_t>(properties["simd_per_cu"], 1),
         .memory_bytes = KfdProperties(folder / "mem_banks/0")["size_in_bytes"],
         .numa_node = LinkedCpuNode(folder),
         .render_device = root / fmt::format("dev/dri/renderD{}", properties["drm_render_minor"]),
         .number = ParseUnsigned(number).value_or(0),
         .linked = NodesOverXgmi(folder)});
  }
  return nodes;
}

// The nodes that ROCr numbers from 0. Opening is the only test that a device cgroup answers truthfully.
std::vector<KfdNode> UsableKfdNodes(std::vector<KfdNode> nodes, std::string& first_refusal) {
  std::erase_if(nodes, [&](const KfdNode& node) {
    try {
      File::Open(node.render_device, O_RDWR);
      return false;
    } catch (const std::system_error& error) {
      if (first_refusal.empty()) first_refusal = error.what();
      return true;
    }
  });
  return nodes;
}

// The graphics of Ryzen and EPYC processors. The MI300A and the Ryzen AI Max are made for compute, and count as cards.
bool IsIntegratedGraphics(const KfdNode& node) {
  constexpr std::array<uint64_t, 10> kTargets = {90002,  90012,  100303, 100305, 100306,
                                                 100307, 110003, 110500, 110502, 110503};
  return std::ranges::count(kTargets, node.gfx_version) > 0;
}

// Our own table comes first: the driver's name for one model varies, and history is kept by name.
std::string AmdProductName(const fs::path& root, const KfdNode& node) {
  static const std::map<uint64_t, std::string_view> kInstinctModels = {
      {0x738c, "MI100"},  {0x7408, "MI250X"}, {0x740c, "MI250"},  {0x740f, "MI210"},
      {0x74a0, "MI300A"}, {0x74a1, "MI300X"}, {0x74a2, "MI308X"}, {0x74a5, "MI325X"}};
  if (const auto model = kInstinctModels.find(node.device_id); model != kInstinctModels.end()) {
    return fmt::format("AMD Instinct {}", model->second);
  }
  const std::string name = ReadAttribute(PciFolder(root, node.pci) / "product_name");
  return name.empty() ? fmt::format("AMD GPU {:04x}", node.device_id) : name;
}

std::string AmdDriverVersion(const fs::path& root) {
  const std::string version = ReadAttribute(root / "sys/module/amdgpu/version");
  // The driver that comes with the kernel has no version of its own.
  return version.empty() ? ReadAttribute(root / "proc/sys/kernel/osrelease") : version;
}

v1::Device DescribeKfdNode(const fs::path& root, const KfdNode& node, const std::vector<KfdNode>& all) {
  std::set<std::string> earlier_cards;
  bool partitioned = node.partition > 0;
  bool uuid_names_card = !node.uuid.empty();
  for (const KfdNode& other : all) {
    if (other.pci < node.pci) earlier_cards.insert(other.pci);
    if (other.pci == node.pci && other.partition > 0) partitioned = true;
    if (other.pci != node.pci && other.uuid == node.uuid) uuid_names_card = false;
  }
  v1::Device device;
  device.set_id(uuid_names_card ? node.uuid : "amd-" + node.pci);
  device.set_name(AmdProductName(root, node));
  if (partitioned) {
    device.set_id(fmt::format("{}.{}", device.id(), node.partition));
    device.set_name(fmt::format("{} ({} CUs)", device.name(), node.compute_units));
  }
  device.set_vendor("amd");
  const uint64_t gfx = node.gfx_version;
  device.set_arch(fmt::format("gfx{}{:x}{:x}", gfx / 10000, gfx / 100 % 100, gfx % 100));
  device.set_card(earlier_cards.size());
  device.set_pci(node.pci);
  if (node.memory_bytes > 0) device.set_memory_mib(node.memory_bytes >> 20);
  device.set_driver_version(AmdDriverVersion(root));
  for (const uint32_t cpu : LocalCpus(root, node.pci, node.numa_node)) device.add_cpus(cpu);
  return device;
}

// HIP filters again what ROCr's mask leaves.
std::set<size_t> GrantedRocrIndices(const Names& uuids) {
  const std::optional<Names> rocr_mask = InheritedMask("ROCR_VISIBLE_DEVICES");
  const std::vector<size_t> left = ApplyMask(rocr_mask, uuids);
  const std::optional<Names> hip_mask = GrantedMask(
      {"HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ROCR_VISIBLE_DEVICES"}, uuids.size());
  // Slurm writes one list to every mask, and means it once.
  if (hip_mask == rocr_mask) return {left.begin(), left.end()};
  Names uuids_left;
  for (const size_t index : left) uuids_left.push_back(uuids[index]);
  std::set<size_t> granted;
  for (const size_t position : ApplyMask(hip_mask, uuids_left)) granted.insert(left[position]);
  return granted;
}

void CheckNoAmdCard(const fs::path& root, const std::string& refusal) {
  constexpr uint64_t kOtherDisplayController = 0x0380;
  constexpr uint64_t kAccelerator = 0x1200;
  if (InKubernetesPod() && !IsPresent(root / "dev/kfd")) return;
  if (!refusal.empty()) throw Unavailable("{}; add this user to the group that owns it, often render", refusal);
  for (const PciFunction& function : PciFunctions(root, 0x1002)) {
    if (function.kind == kOtherDisplayController || function.kind == kAccelerator) {
      throw Unavailable("there is a card at {}, but /sys/class/kfd shows none; load the amdgpu driver",
                        function.address);
    }
  }
}

// The file has the lines "ue: N" and "ce: N".
std::optional<uint64_t> UncorrectableErrorsIn(const fs::path& counts) {
  const std::string text = ReadAttribute(counts);
  for (const std::string_view line : Split(text, '\n')) {
    if (line.starts_with("ue:")) return ParseUnsigned(Trimmed(line.substr(3)));
  }
  return std::nullopt;
}

}  // namespace

Vitals AmdVitals(const v1::Device& device, const DiscoveryOptions& options) {
  std::vector<KfdNode> nodes = ReadKfdNodes(options.host_root);
  std::erase_if(nodes, [&](const KfdNode& node) { return node.pci != device.pci(); });
  if (nodes.empty()) return {.defect = kVanished};
  Vitals vitals;
  const fs::path folder = PciFolder(options.host_root, device.pci());
  for (const char* block : {"umc", "gfx", "sdma"}) {
    // The MI300 series has the second kind of file.
    for (const std::string& file : {fmt::format("ras/{}_err_count", block), fmt::format("ras/aca_{}", block)}) {
      if (const auto count = UncorrectableErrorsIn(folder / file)) {
        vitals.errors[fmt::format("uncorrectable {} errors", block)] += *count;
      }
    }
  }
  const std::optional<uint64_t> used_bytes = ParseUnsigned(ReadAttribute(folder / "mem_info_vram_used"));
  // In a container, the card's other partitions may be hidden.
  if (used_bytes && nodes.size() == 1 && nodes.front().partition == 0) vitals.used_mib = *used_bytes >> 20;
  return vitals;
}

Inventory AmdDevices(const DiscoveryOptions& options) {
  const std::vector<KfdNode> all = ReadKfdNodes(options.host_root);
  std::string refusal;
  const std::vector<KfdNode> usable = UsableKfdNodes(all, refusal);
  if (!all.empty() && std::ranges::all_of(all, IsIntegratedGraphics)) return {};
  if (usable.empty()) CheckNoAmdCard(options.host_root, refusal);
  // ROCr needs this device as well as a card's own.
  if (const fs::path kfd = options.host_root / "dev/kfd"; !usable.empty() && access(kfd.c_str(), R_OK | W_OK) != 0) {
    throw Unavailable("cannot open {}; pass it into the container, or add this user to the group that owns it",
                      kfd.string());
  }
  Names uuids;
  for (const KfdNode& node : usable) uuids.push_back(node.uuid);
  Inventory inventory = {.visible = usable.size()};
  for (const size_t index : GrantedRocrIndices(uuids)) {
    const KfdNode& node = usable[index];
    if (IsIntegratedGraphics(node)) continue;
    Values pins = HideAllGpus();
    // HIP reads this too, and would see nothing.
    pins.erase("CUDA_VISIBLE_DEVICES");
    // ROCr rejects a UUID that several nodes have.
    const bool has_own_uuid = !node.uuid.empty() && std::ranges::count(uuids, node.uuid) == 1;
    pins["ROCR_VISIBLE_DEVICES"] = has_own_uuid ? node.uuid : std::to_string(index);
    v1::Device& device = inventory.granted.emplace_back(DescribeKfdNode(options.host_root, node, all));
    device.set_render_node("/dev/dri" / node.render_device.filename());
    device.mutable_env()->insert(pins.begin(), pins.end());
    device.set_is_combinable(true);
    for (const KfdNode& other : usable) {
      if (node.linked.contains(other.number)) {
        device.add_linked_ids(DescribeKfdNode(options.host_root, other, all).id());
      }
    }
  }
  return inventory;
}

}  // namespace harrow::devices
