#include "cli/command.h"

namespace harrow::cli {

Commands HookCommands() { return {}; }

}  // namespace harrow::cli
