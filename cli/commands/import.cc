#include "cli/command.h"

namespace harrow::cli {

Commands ImportCommands() { return {}; }

}  // namespace harrow::cli
