#pragma once

#include "cli/arguments/command.h"

namespace harrow::cli {

// In the order of `harrow --help`.
Commands AllCommands();

// Each is defined beside its commands' code.
Commands LocalCommands();
Commands SubmitCommands();
Commands JobCommands();
Commands ResultCommands();
Commands LogCommands();
Commands ArtifactCommands();
Commands CompareCommands();
Commands HistoryCommands();
Commands ReproCommands();
Commands BisectCommands();
Commands ReportCommands();
Commands ExpectCommands();
Commands ImportCommands();
Commands SuiteCommands();
Commands ScheduleCommands();
Commands HookCommands();
Commands AgentCommands();
Commands PoolCommands();
Commands UsageCommands();
Commands DashboardCommands();
Commands LoginCommands();
Commands TokenCommands();
Commands SecretCommands();
Commands MaintenanceCommands();

}  // namespace harrow::cli
