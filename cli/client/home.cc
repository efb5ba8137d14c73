#include "cli/client/home.h"

#include "common/base/error.h"
#include "common/program/home.h"

namespace harrow::cli {
namespace {

fs::path Home() {
  if (const std::optional<fs::path> home = HarrowHome()) return *home;
  throw Unauthenticated("there is no token and no HOME to keep one in; set HARROW_TOKEN or HARROW_HOME");
}

}  // namespace

fs::path LoginFile() { return Home() / kLoginFile; }

fs::path LocalFarmDirectory() { return Home() / kLocalFarmFolder; }

}  // namespace harrow::cli
