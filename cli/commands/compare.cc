#include "cli/command.h"

namespace harrow::cli {

Commands CompareCommands() { return {}; }

}  // namespace harrow::cli
