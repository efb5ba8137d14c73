#include "cli/client/home.h"

#include "common/base/error.h"
#include "common/base/process.h"

namespace harrow::cli {
namespace {

fs::path Home() {
  if (const std::string chosen = Variable("HARROW_HOME"); !chosen.empty()) return fs::absolute(chosen);
  if (const std::string state = Variable("XDG_STATE_HOME"); !state.empty()) return fs::absolute(state) / "harrow";
  if (const std::string home = Variable("HOME"); !home.empty()) return fs::absolute(home) / ".local/state/harrow";
  throw Unauthenticated("there is no token and no HOME to keep one in; set HARROW_TOKEN or HARROW_HOME");
}

}  // namespace

fs::path LoginFile() { return Home() / "token"; }

fs::path LocalFarmDirectory() { return Home() / "local"; }

}  // namespace harrow::cli
