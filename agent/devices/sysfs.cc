#include "agent/devices/sysfs.h"

#include <fmt/core.h>
#include <sched.h>

#include <algorithm>
#include <charconv>
#include <system_error>

#include "common/base/text.h"

namespace harrow::devices {
namespace {

std::optional<uint64_t> ParseInBase(std::string_view digits, int base) {
  uint64_t value = 0;
  const auto [rest, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value, base);
  if (error != std::errc() || rest != digits.data() + digits.size()) return std::nullopt;
  return value;
}

// `list` is such as "0-23,48-71".
std::vector<uint32_t> OwnCpusAmong(std::string_view list) {
  cpu_set_t own;
  if (sched_getaffinity(0, sizeof(own), &own) != 0) return {};
  std::vector<uint32_t> cpus;
  for (const std::string& range : SplitCommas(list)) {
    const auto ends = Split(range, '-');
    const auto first = ParseUnsigned(ends.front());
    const auto last = ParseUnsigned(ends.back());
    if (!first || !last) return {};
    for (uint64_t cpu = *first; cpu <= *last && cpu < CPU_SETSIZE; ++cpu) {
      if (CPU_ISSET(cpu, &own)) cpus.push_back(cpu);
    }
  }
  return cpus;
}

}  // namespace

std::string ReadAttribute(const fs::path& path) {
  try {
    return ValidUtf8(Trimmed(ReadFileIfExists(path).value_or("")));
  } catch (const std::system_error&) {
    return "";
  }
}

Names FolderEntries(const fs::path& folder) {
  Names names;
  std::error_code ignored;
  for (const fs::directory_entry& entry : fs::directory_iterator(folder, ignored)) {
    names.push_back(entry.path().filename());
  }
  std::ranges::sort(names);
  return names;
}

bool IsPresent(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::optional<uint64_t> ParseUnsigned(std::string_view text) {
  return text.starts_with("0x") ? ParseInBase(text.substr(2), 16) : ParseInBase(text, 10);
}

std::string NormalPciAddress(std::string_view text) {
  const auto parts = Split(text, ':');
  if (parts.size() != 3) return "";
  const auto slot = Split(parts[2], '.');
  if (slot.size() != 2) return "";
  const auto domain = ParseInBase(parts[0], 16);
  const auto bus = ParseInBase(parts[1], 16);
  const auto device = ParseInBase(slot[0], 16);
  const auto function = ParseInBase(slot[1], 16);
  if (!domain || !bus || !device || !function) return "";
  return fmt::format("{:04x}:{:02x}:{:02x}.{:x}", *domain, *bus, *device, *function);
}

fs::path PciFolder(const fs::path& root, const std::string& address) { return root / "sys/bus/pci/devices" / address; }

std::vector<PciFunction> PciFunctions(const fs::path& root, uint64_t vendor_id) {
  std::vector<PciFunction> functions;
  for (const std::string& address : FolderEntries(PciFolder(root, ""))) {
    const fs::path folder = PciFolder(root, address);
    if (ParseUnsigned(ReadAttribute(folder / "vendor")) != vendor_id) continue;
    std::error_code unbound;
    const std::string driver = fs::read_symlink(folder / "driver", unbound).filename();
    if (driver == "vfio-pci") continue;
    functions.push_back({.address = address,
                         .device_id = ParseUnsigned(ReadAttribute(folder / "device")).value_or(0),
                         .kind = ParseUnsigned(ReadAttribute(folder / "class")).value_or(0) >> 8,
                         .driver = driver});
  }
  return functions;
}

std::vector<uint32_t> LocalCpus(const fs::path& root, const std::string& address, std::optional<uint64_t> numa_node) {
  const fs::path folder = PciFolder(root, address);
  std::string list = ReadAttribute(folder / "local_cpulist");
  if (const auto stated = ParseUnsigned(ReadAttribute(folder / "numa_node"))) numa_node = stated;
  if (list.empty() && numa_node) {
    list = ReadAttribute(root / fmt::format("sys/devices/system/node/node{}/cpulist", *numa_node));
  }
  return OwnCpusAmong(list);
}

}  // namespace harrow::devices
