#pragma once

namespace harrow::cli {

// From now on, the first SIGINT or SIGTERM only sets a flag. A second one ends the program as usual.
void DeferInterrupts();

bool WasInterrupted();

}  // namespace harrow::cli
