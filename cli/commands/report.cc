#include "cli/command.h"

namespace harrow::cli {

Commands ReportCommands() { return {}; }

}  // namespace harrow::cli
