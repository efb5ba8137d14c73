// libFuzzer's entry points. HARROW_FUZZ_TARGET names the target; without it, the names are listed.
// The target's seeds are written to the folder that HARROW_FUZZ_CORPUS names, if it is set.

#include <fmt/core.h>

#include <cstdlib>

#include "common/base/files.h"
#include "common/base/process.h"
#include "tests/fuzz/target.h"

namespace {

const harrow::fuzz::Target* chosen = nullptr;

void WriteSeeds(const harrow::fs::path& corpus) {
  harrow::fs::create_directories(corpus);
  for (size_t i = 0; i < chosen->seeds.size(); ++i) {
    harrow::ReplaceFile(corpus / fmt::format("seed-{}", i), chosen->seeds[i], harrow::Survives::kProcessCrash);
  }
}

}  // namespace

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::string name = harrow::Variable("HARROW_FUZZ_TARGET");
  harrow::Names names;
  for (const auto& target : harrow::fuzz::AllTargets()) {
    if (names.emplace_back(target.name) == name) chosen = &target;
    if (name.empty()) fmt::print("{}\n", target.name);
  }
  if (name.empty()) std::exit(0);
  if (chosen == nullptr) {
    fmt::print(stderr, "{}\n", harrow::UnknownName("target", name, names));
    std::exit(2);
  }
  if (const std::string corpus = harrow::Variable("HARROW_FUZZ_CORPUS"); !corpus.empty()) WriteSeeds(corpus);
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  harrow::fuzz::Check(*chosen, {reinterpret_cast<const char*>(data), size});
  return 0;
}
