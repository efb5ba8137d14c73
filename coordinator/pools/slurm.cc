#include "coordinator/pools/slurm.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>

#include <algorithm>
#include <array>
#include <mutex>

#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/base/tool.h"
#include "coordinator/planning/placement.h"

namespace harrow::pools {
namespace {

constexpr absl::Duration kCallTimeout = absl::Minutes(1);
// sbatch hands its last arguments on as they are, so no shell reads anything of a pool's.
constexpr std::string_view kBatchScript = "#!/bin/sh\nexec \"$@\"\n";

std::string AgentProgram(const v1::Pool& pool) {
  if (!pool.agent_program().empty()) return pool.agent_program();
  const fs::path beside = fs::read_symlink("/proc/self/exe").replace_filename("harrow-agent");
  return fs::exists(beside) ? beside : beside.filename();
}

Names AgentCommand(const v1::Pool& pool) {
  Names command = {AgentProgram(pool),
                   "--temporary",
                   "--data=" + pool.work_directory(),
                   fmt::format("--cpu-slots={}", pool.cpu_slots()),
                   fmt::format("--time-limit={}s", absl::ToInt64Seconds(planning::LifetimeOf(pool))),
                   fmt::format("--leave-when-idle={}s", absl::ToInt64Seconds(FromProto(pool.idle_time())))};
  if (pool.gpus() == 0) command.emplace_back("--cards=none");
  for (const auto& [name, value] : Sorted(pool.labels())) {
    if (std::ranges::count(kDeviceFacts, name) == 0) command.push_back(fmt::format("--label={}={}", name, value));
  }
  command.insert(command.end(), pool.agent_options().begin(), pool.agent_options().end());
  return command;
}

// Tasks inherit it, so it has nothing that the coordinator may have been given for itself or for its hooks.
Values SlurmEnvironment() {
  constexpr std::array kHarmless = {
      "PATH",       "LD_LIBRARY_PATH",   "LANG",       "LC_ALL",      "TZ",       "USER",         "LOGNAME",
      "SLURM_CONF", "SLURM_CONF_SERVER", "http_proxy", "https_proxy", "no_proxy", "SSL_CERT_FILE"};
  Values environment = CurrentEnvironment();
  std::erase_if(environment, [&](const auto& variable) { return std::ranges::count(kHarmless, variable.first) == 0; });
  return environment;
}

// Unless asked, Slurm gives a job one CPU, however many cards it has. 0 if the pool's own options decide.
uint32_t CpusFor(const v1::Pool& pool) {
  constexpr uint32_t kCpusForEachGpu = 4;
  if (pool.cpus() > 0) return pool.cpus();
  const auto is_about_cpus = [](const std::string& option) { return option.starts_with("--cpus-per-"); };
  return std::ranges::any_of(pool.sbatch_options(), is_about_cpus) ? 0
                                                                   : kCpusForEachGpu * pool.gpus() + pool.cpu_slots();
}

bool IsOver(std::string_view state) {
  constexpr std::array kEndings = {"BOOT_FAIL", "CANCELLED",     "COMPLETED", "DEADLINE", "FAILED",
                                   "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "REVOKED",  "TIMEOUT"};
  return std::ranges::count(kEndings, state) > 0;
}

}  // namespace

Slurm::Slurm(const fs::path& data, int stop) : script_(data / "slurm-agent.sh"), stop_(stop) {}

std::string Slurm::Submit(const Order& order) const {
  // A site's filter may print lines of its own. The last is "ID", or "ID;CLUSTER".
  const std::string output = Call(SbatchArguments(order), {{"HARROW_JOIN_TOKEN", order.join_token}});
  const std::string_view id = Split(Split(Trimmed(output), '\n').back(), ';').front();
  if (id.empty() || !std::ranges::all_of(id, absl::ascii_isdigit)) {
    throw Unavailable("sbatch printed {} and no job id", Quoted(output));
  }
  return std::string(id);
}

void Slurm::TryOut(const v1::Pool& pool) const {
  Names arguments = SbatchArguments({.pool = pool, .job_name = "harrow-" + pool.name()});
  arguments.insert(arguments.begin() + 1, "--test-only");
  Call(std::move(arguments));
}

SlurmQueue Slurm::Queue() const {
  const std::string output = Call({"squeue", "--me", "--all", "--noheader", "--states=all", "--format=%i|%T|%N|%r|%j"});
  SlurmQueue queue;
  for (const std::string_view line : Split(output, '\n')) {
    const auto fields = Split(Trimmed(line), '|');
    if (fields.size() != 5) continue;
    const std::string_view detail = fields[1] == kPending ? fields[3] : fields[2];
    queue[std::string(fields[4])] = {.slurm_job = std::string(fields[0]),
                                     .state = std::string(fields[1]),
                                     .detail = detail == "None" ? "" : std::string(detail),
                                     .has_ended = IsOver(fields[1])};
  }
  return queue;
}

void Slurm::Cancel(const Names& slurm_jobs) const {
  Names arguments = {"scancel", "--quiet"};
  arguments.insert(arguments.end(), slurm_jobs.begin(), slurm_jobs.end());
  Call(std::move(arguments));
}

Names Slurm::SbatchArguments(const Order& order) const {
  {
    static std::mutex writing;
    const std::lock_guard lock(writing);
    if (ReadFileIfExists(script_) != kBatchScript) ReplaceFile(script_, kBatchScript);
  }
  const v1::Pool& pool = order.pool;
  Names arguments = {"sbatch", "--partition=" + pool.partition(), "--nodes=1", "--ntasks=1"};
  if (pool.gpus() > 0) {
    arguments.push_back(
        fmt::format("--gres=gpu:{}{}", pool.gpu_type().empty() ? "" : pool.gpu_type() + ':', pool.gpus()));
  }
  if (const uint32_t cpus = CpusFor(pool); cpus > 0) {
    arguments.push_back(fmt::format("--cpus-per-task={}", cpus));
  }
  if (pool.memory_mib() > 0) arguments.push_back(fmt::format("--mem={}M", pool.memory_mib()));
  arguments.insert(arguments.end(), pool.sbatch_options().begin(), pool.sbatch_options().end());
  // Last, so that they hold. A job is not requeued because its token works once.
  arguments.insert(arguments.end(),
                   {fmt::format("--time={}", absl::ToInt64Minutes(FromProto(pool.time_limit()))),
                    "--job-name=" + order.job_name, "--chdir=" + pool.work_directory(),
                    "--output=" + order.job_name + ".log", "--export=ALL", "--no-requeue", "--parsable", script_});
  std::ranges::move(AgentCommand(pool), std::back_inserter(arguments));
  return arguments;
}

std::string Slurm::Call(Names arguments, const Values& variables) const {
  ToolCall call = {.arguments = std::move(arguments), .timeout = kCallTimeout, .environment = variables, .stop = stop_};
  call.environment.merge(SlurmEnvironment());
  ToolReply reply = CallTool(std::move(call));
  if (!reply.succeeded) throw Unavailable("{}", reply.account);
  return std::move(reply.output);
}

}  // namespace harrow::pools
