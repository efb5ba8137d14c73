#include "cli/client/interrupt.h"

#include <atomic>
#include <csignal>

namespace harrow::cli {
namespace {

std::atomic<bool> was_interrupted = false;

}  // namespace

void DeferInterrupts() {
  struct sigaction action = {};
  action.sa_handler = [](int) { was_interrupted = true; };
  action.sa_flags = static_cast<int>(SA_RESETHAND | SA_RESTART);
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
}

bool WasInterrupted() { return was_interrupted; }

}  // namespace harrow::cli
