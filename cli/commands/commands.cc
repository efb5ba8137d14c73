#include "cli/commands/commands.h"

#include <algorithm>
#include <iterator>

namespace harrow::cli {

Commands AllCommands() {
  Commands all;
  for (const auto& group :
       {LocalCommands,     SubmitCommands,  JobCommands,     ResultCommands,   LogCommands,    ArtifactCommands,
        DashboardCommands, CompareCommands, HistoryCommands, ReproCommands,    BisectCommands, ReportCommands,
        ExpectCommands,    ImportCommands,  SuiteCommands,   ScheduleCommands, HookCommands,   AgentCommands,
        PoolCommands,      UsageCommands,   LoginCommands,   TokenCommands,    SecretCommands, MaintenanceCommands}) {
    std::ranges::move(group(), std::back_inserter(all));
  }
  return all;
}

}  // namespace harrow::cli
