#include "agent/devices/cpu.h"

#include <fmt/core.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>

#include "agent/devices/pinning.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace harrow::devices {
namespace {

std::string ProcessorName() {
  const std::string info = ReadFileIfExists("/proc/cpuinfo").value_or("");
  for (const std::string_view line : Split(info, '\n')) {
    if (line.starts_with("model name")) return ValidUtf8(Trimmed(line.substr(line.find(':') + 1)));
  }
  return "CPU";
}

}  // namespace

std::vector<v1::Device> CpuSlots(int count) {
  utsname system = {};
  uname(&system);
  struct sysinfo memory = {};
  sysinfo(&memory);

  v1::Device slot;
  slot.set_vendor("cpu");
  slot.set_arch(system.machine);
  slot.set_is_combinable(true);
  slot.set_name(ProcessorName());
  slot.set_memory_mib((uint64_t{memory.totalram} * memory.mem_unit) >> 20);
  const Values pins = HideAllGpus();
  slot.mutable_env()->insert(pins.begin(), pins.end());

  std::vector<v1::Device> slots(count, slot);
  for (int i = 0; i < count; ++i) slots[i].set_id(fmt::format("cpu{}", i));
  return slots;
}

}  // namespace harrow::devices
