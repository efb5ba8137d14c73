#include "common/program/home.h"

#include <string>

#include "common/base/process.h"

namespace harrow {

std::optional<fs::path> HarrowHome() {
  if (const std::string chosen = Variable("HARROW_HOME"); !chosen.empty()) return fs::absolute(chosen);
  if (const std::string state = Variable("XDG_STATE_HOME"); !state.empty()) return fs::absolute(state) / "harrow";
  if (const std::string home = Variable("HOME"); !home.empty()) return fs::absolute(home) / ".local/state/harrow";
  return std::nullopt;
}

}  // namespace harrow
