#include "cli/command.h"

namespace harrow::cli {

Commands UpkeepCommands() { return {}; }

}  // namespace harrow::cli
