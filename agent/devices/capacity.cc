#include "agent/devices/capacity.h"

#include <sched.h>
#include <sys/sysinfo.h>

#include <algorithm>

#include "agent/devices/sysfs.h"
#include "common/base/text.h"

namespace harrow::devices {
namespace {

struct HostShare {
  uint64_t bytes = 0;
  uint64_t millicores = 0;
};

HostShare WholeHost() {
  struct sysinfo memory = {};
  sysinfo(&memory);
  cpu_set_t cpus;
  const int cores = sched_getaffinity(0, sizeof(cpus), &cpus) == 0 ? CPU_COUNT(&cpus) : get_nprocs();
  return {uint64_t{memory.totalram} * memory.mem_unit, uint64_t{1000} * cores};
}

// As a Slurm job, a pod or a unit has them, in this process's cgroup or one above it.
void ApplyCgroupLimits(const fs::path& root, HostShare& host) {
  const std::string membership = ReadAttribute(root / "proc/self/cgroup");
  const size_t start = membership.find("0::/");
  fs::path cgroup =
      start == std::string::npos ? "" : Split(std::string_view(membership).substr(start + 4), '\n').front();
  for (bool is_top = false; !is_top; cgroup = cgroup.parent_path()) {
    is_top = cgroup.empty();
    const fs::path folder = root / "sys/fs/cgroup" / cgroup;
    host.bytes = std::min(host.bytes, ParseUnsigned(ReadAttribute(folder / "memory.max")).value_or(host.bytes));
    const std::string quota_and_period = ReadAttribute(folder / "cpu.max");
    const auto words = Split(quota_and_period, ' ');
    const std::optional<uint64_t> quota = ParseUnsigned(words.front());
    const uint64_t period = ParseUnsigned(words.back()).value_or(0);
    if (quota && period > 0) host.millicores = std::min(host.millicores, 1000 * *quota / period);
  }
}

}  // namespace

void DivideHost(const fs::path& root, std::vector<v1::Device>& devices) {
  HostShare host = WholeHost();
  ApplyCgroupLimits(root, host);
  // A tenth is left to the system.
  const uint64_t mib = (host.bytes >> 20) * 9 / 10;
  for (v1::Device& device : devices) {
    if (!device.has_capacity()) continue;
    device.mutable_capacity()->set_host_mib(mib / devices.size());
    device.mutable_capacity()->set_millicores(host.millicores / devices.size());
  }
}

}  // namespace harrow::devices
