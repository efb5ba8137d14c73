#include "cli/command.h"

namespace harrow::cli {

Commands ReproCommands() { return {}; }

}  // namespace harrow::cli
