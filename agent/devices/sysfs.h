#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/files.h"
#include "common/base/names.h"

// Reading sysfs, where any file may be missing or forbidden. `root` stands for `/`.
namespace harrow::devices {

// The file's trimmed text, or "" if it cannot be read.
std::string ReadAttribute(const fs::path& path);

// The names in a folder, in order; none if it cannot be read.
Names FolderEntries(const fs::path& folder);

bool IsPresent(const fs::path& path);

// Decimal, or hexadecimal after `0x`.
std::optional<uint64_t> ParseUnsigned(std::string_view text);

// "00000000:9E:00.0" as "0000:9e:00.0"; "" if it is no address.
std::string NormalPciAddress(std::string_view text);

fs::path PciFolder(const fs::path& root, const std::string& address);

struct PciFunction {
  std::string address;
  uint64_t device_id = 0;
  // Class and subclass, such as 0x0302.
  uint64_t kind = 0;
  std::string driver;
};

// One vendor's functions, without those that are set aside for virtual machines.
std::vector<PciFunction> PciFunctions(const fs::path& root, uint64_t vendor_id);

// Those of this process's CPUs that are next to a card. `numa_node` serves if the card's own folder does not say.
std::vector<uint32_t> LocalCpus(const fs::path& root, const std::string& address,
                                std::optional<uint64_t> numa_node = std::nullopt);

}  // namespace harrow::devices
