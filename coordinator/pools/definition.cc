#include "coordinator/pools/definition.h"

#include <sys/utsname.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::pools {
namespace {

constexpr uint32_t kMaxPoolAgents = 10'000;
constexpr uint32_t kMaxPoolSlots = 4096;

std::string VendorOf(const std::string& arch) {
  if (arch.starts_with("sm_")) return "nvidia";
  if (arch.starts_with("gfx")) return "amd";
  if (arch == "pvc" || arch.starts_with("intel_")) return "intel";
  throw InvalidInput("{} is no GPU architecture; give one as `harrow-agent --list-devices` prints it, such as gfx942",
                     Quoted(arch));
}

void CheckPoolLabels(const v1::Pool& pool) {
  for (const auto& [name, value] : pool.labels()) {
    if (name == "agent" || name == "card") throw InvalidInput("a pool cannot know its devices' {}; leave it out", name);
    const bool is_fact = std::ranges::count(kDeviceFacts, name) > 0;
    CheckLabel(is_fact ? "fact" : name, value);
  }
}

void CompleteFacts(v1::Pool& pool) {
  auto& labels = *pool.mutable_labels();
  labels.insert({"pool", pool.name()});
  if (pool.gpus() == 0) {
    utsname system = {};
    uname(&system);
    labels.insert({"arch", system.machine});
    if (labels.at("arch").starts_with("sm_") || labels.at("arch").starts_with("gfx") || labels.at("arch") == "pvc") {
      throw InvalidInput("arch={} needs GPUs; say how many each agent gets, as in --gpus 8", labels.at("arch"));
    }
  } else if (!labels.contains("arch")) {
    throw InvalidInput("a pool with GPUs must say which, so that runs can find it; add a label such as arch=gfx942");
  }
  const std::string vendor = pool.gpus() == 0 ? "cpu" : VendorOf(labels.at("arch"));
  if (labels.insert({"vendor", vendor}).first->second != vendor) {
    throw InvalidInput("this pool's devices have vendor={}, not {}", vendor, Quoted(labels.at("vendor")));
  }
}

void CheckPoolTexts(const v1::Pool& pool) {
  Names texts = {pool.partition(), pool.gpu_type(), pool.agent_program(), pool.work_directory()};
  texts.insert(texts.end(), pool.sbatch_options().begin(), pool.sbatch_options().end());
  texts.insert(texts.end(), pool.agent_options().begin(), pool.agent_options().end());
  for (const std::string& text : texts) {
    if (Printable(text) != text) throw InvalidInput("{} must be one line of text", Quoted(text));
  }
  if (pool.partition().empty()) throw InvalidInput("a pool needs a partition; `sinfo` lists them");
  if (!pool.work_directory().starts_with('/')) throw InvalidInput("a pool's work directory must be an absolute path");
  // sbatch would take any other word for the script.
  for (const std::string& option : pool.sbatch_options()) {
    if (option.starts_with("-M") || option.starts_with("--cluster")) {
      throw InvalidInput("a pool can follow its jobs only on the coordinator's own cluster; leave out {}",
                         Quoted(option));
    }
    if (option.starts_with('-')) continue;
    throw InvalidInput("{} is no option of sbatch; write each as one word, such as --account=ml", Quoted(option));
  }
}

}  // namespace

v1::Pool CompletedPool(v1::Pool pool) {
  CheckName("a pool", pool.name());
  if (!pool.has_time_limit()) *pool.mutable_time_limit() = ToProto(absl::Hours(4));
  if (!pool.has_idle_time()) *pool.mutable_idle_time() = ToProto(absl::Minutes(1));
  if (pool.work_directory().empty()) pool.set_work_directory("/tmp");
  if (pool.gpus() == 0) pool.set_cpu_slots(std::max(pool.cpu_slots(), 1U));
  const absl::Duration limit = FromProto(pool.time_limit());
  if (limit < absl::Minutes(1) || limit > absl::Hours(24 * 365) || limit % absl::Minutes(1) != absl::ZeroDuration()) {
    throw InvalidInput("a pool's time limit is in whole minutes, as Slurm's is, and at most a year");
  }
  if (const absl::Duration idle = FromProto(pool.idle_time()); idle < absl::Seconds(1) || idle > absl::Hours(24)) {
    throw InvalidInput("a pool's idle time is from a second to a day");
  }
  if (pool.max_agents() > kMaxPoolAgents) throw InvalidInput("a pool can have at most {} agents", kMaxPoolAgents);
  if (std::max(pool.gpus(), pool.cpu_slots()) > kMaxPoolSlots) {
    throw InvalidInput("an agent can have at most {} GPUs or CPU slots", kMaxPoolSlots);
  }
  CheckPoolTexts(pool);
  CheckPoolLabels(pool);
  CompleteFacts(pool);
  return pool;
}

}  // namespace harrow::pools
