#include "cli/command.h"

namespace harrow::cli {

Commands BisectCommands() { return {}; }

}  // namespace harrow::cli
