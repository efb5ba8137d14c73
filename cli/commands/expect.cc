#include "cli/command.h"

namespace harrow::cli {

Commands ExpectCommands() { return {}; }

}  // namespace harrow::cli
