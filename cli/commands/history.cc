#include "cli/command.h"

namespace harrow::cli {

Commands HistoryCommands() { return {}; }

}  // namespace harrow::cli
