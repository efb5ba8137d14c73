#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include "cli/client/client.h"
#include "cli/commands/commands.h"
#include "cli/output/admin_records.h"
#include "cli/output/descriptions.h"
#include "cli/output/listing.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/program/options.h"

namespace harrow::cli {
namespace {

// "8", or "mi300:8".
void SetGpus(const std::string& text, v1::Pool& pool) {
  const size_t colon = text.rfind(':');
  uint32_t count = 0;
  if (!absl::SimpleAtoi(text.substr(colon + 1), &count) || text.starts_with("gpu:")) {
    throw InvalidInput("--gpus takes a count, or Slurm's type and a count, as in 8 or mi300:8; not {}", Quoted(text));
  }
  pool.set_gpus(count);
  if (colon != std::string::npos) pool.set_gpu_type(text.substr(0, colon));
}

v1::Pool PoolOf(const Arguments& arguments) {
  v1::Pool pool;
  pool.set_name(arguments.Text("NAME"));
  pool.set_partition(arguments.Text("--partition"));
  pool.set_max_agents(arguments.Number("--max-agents", 0));
  SetGpus(arguments.Text("--gpus", "0"), pool);
  pool.set_cpus(arguments.Number("--cpus", 0));
  pool.set_cpu_slots(arguments.Number("--cpu-slots", 0));
  pool.set_memory_mib(ParseOption("--memory", ParseSize, arguments.Text("--memory", "0")) >> 20);
  const auto duration = [&](const char* option) {
    return ToProto(ParseOption(option, ParseDuration, arguments.Text(option)));
  };
  if (arguments.Has("--time-limit")) *pool.mutable_time_limit() = duration("--time-limit");
  if (arguments.Has("--leave-when-idle")) *pool.mutable_idle_time() = duration("--leave-when-idle");
  const Values labels = ParseAssignments(arguments.List("--label"), "--label");
  pool.mutable_labels()->insert(labels.begin(), labels.end());
  for (const std::string& option : arguments.All("--sbatch-option")) pool.add_sbatch_options(option);
  for (const std::string& option : arguments.All("--agent-option")) pool.add_agent_options(option);
  pool.set_agent_program(arguments.Text("--agent-program"));
  pool.set_work_directory(arguments.Text("--work-dir"));
  return pool;
}

std::string ResourcesOf(const v1::Pool& pool) {
  return fmt::format("{} for {}", pool.gpus() > 0 ? Count(pool.gpus(), "GPU") : Count(pool.cpu_slots(), "CPU slot"),
                     HumanDuration(FromProto(pool.time_limit())));
}

// "1 pending (Resources), 2 running", and what is wrong.
std::string PoolState(const v1::PoolStatus& status) {
  std::map<std::string, int> states;
  for (const v1::Allocation& allocation : status.allocations()) {
    const bool has_reason = allocation.state() == "PENDING" && !allocation.detail().empty();
    ++states[absl::AsciiStrToLower(allocation.state()) + (has_reason ? " (" + allocation.detail() + ')' : "")];
  }
  Names parts;
  for (const auto& [state, count] : states) parts.push_back(fmt::format("{} {}", count, state));
  if (status.failures() > 0) parts.push_back(Count(status.failures(), "failure"));
  for (const std::string& option : status.pool().sbatch_options()) {
    if (option.starts_with("--exclude=")) parts.push_back("keeps off " + option.substr(option.find('=') + 1));
  }
  return absl::StrJoin(parts, ", ");
}

ExitCode AddPool(const Arguments& arguments) {
  v1::SetPoolRequest request;
  *request.mutable_pool() = PoolOf(arguments);
  const v1::SetPoolResponse response = Client().Call(request);
  for (const std::string& warning : response.warnings()) Note("warning: " + warning);
  const v1::Pool& pool = response.pool();
  Note(fmt::format("While work waits for {}, pool {} starts up to {}, each with {}.", Assignments(pool.labels()),
                   pool.name(), Count(pool.max_agents(), "agent"), ResourcesOf(pool)));
  return ExitCode::kSuccess;
}

ExitCode ListPools(const Arguments& arguments) {
  const Format format = FormatOf(arguments);
  Listing listing(format, RecordOf(v1::PoolStatus()), {"POOL", "PARTITION", "EACH", "LABELS", "AGENTS", "STATE"});
  const v1::ListPoolsResponse stored = Client().Call(v1::ListPoolsRequest());
  for (const v1::PoolStatus& status : stored.pools()) {
    const v1::Pool& pool = status.pool();
    listing.Add(RecordOf(status),
                {pool.name(), pool.partition(), ResourcesOf(pool), Assignments(pool.labels()),
                 fmt::format("{} of {}", status.allocations_size(), pool.max_agents()), PoolState(status)});
  }
  listing.Finish("No pools. Make one with `harrow pool add`.");
  // Below the table, which would cut them short.
  for (const v1::PoolStatus& status : stored.pools()) {
    if (format != Format::kTable || status.problem().empty()) continue;
    Out().PrintLine(fmt::format("\nPool {} last failed{}: {}", status.pool().name(),
                                status.has_next_try_at() ? ", and waits until " + LocalTime(status.next_try_at()) : "",
                                Printable(status.problem())));
  }
  return ExitCode::kSuccess;
}

ExitCode RemovePool(const Arguments& arguments) {
  v1::DeletePoolRequest request;
  request.set_name(arguments.Text("NAME"));
  Client().Call(request);
  Note(fmt::format("Pool {} is removed, and its Slurm jobs are being cancelled.", request.name()));
  return ExitCode::kSuccess;
}

}  // namespace

Commands PoolCommands() {
  const Option name = Required("NAME", "The pool's name");
  const std::string example = "harrow pool add mi300 --partition gpu --gpus 8 --label arch=gfx942 --max-agents 4";
  return {{"pool", "Have Slurm supply agents while work waits", example},
          {"pool add",
           "Create or replace a pool",
           example + " --sbatch-option=--account=ml",
           {name,
            {"--partition", Option::Kind::kRequired, "NAME", "Slurm's partition"},
            {"--max-agents", Option::Kind::kRequired, "N", "How many agents it may have, each a Slurm job on one node"},
            Optional("--gpus", "[TYPE:]N", "GPUs for each agent"),
            Optional("--cpus", "N", "CPUs for each agent [without GPUs, one for each slot]"),
            Optional("--memory", "SIZE", "Memory for each agent"),
            Optional("--cpu-slots", "N", "Tasks that each runs on its CPUs at once [1, or 0 with GPUs]"),
            Optional("--time-limit", "DURATION", "Each one's time limit [4h]"),
            Repeated("--label", "K=V", "What a run's `runner` finds there; with GPUs, at least arch"),
            Optional("--leave-when-idle", "DURATION", "How long an agent stays without work [1m]"),
            Optional("--work-dir", "DIR", "Where an agent keeps its data and log on its node [/tmp]"),
            Optional("--agent-program", "PATH", "harrow-agent on the nodes [as on the coordinator's host]"),
            Repeated("--sbatch-option", "OPTION", "Another option for sbatch"),
            Repeated("--agent-option", "OPTION", "Another option for the agent")},
           AddPool},
          {"pool list",
           "List the pools, their Slurm jobs and their problems",
           "harrow pool list",
           {FormatOption()},
           ListPools},
          {"pool remove", "Remove a pool, and cancel its Slurm jobs", "harrow pool remove mi300", {name}, RemovePool}};
}

}  // namespace harrow::cli
