#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <vector>

#include "common/files.h"
#include "common/names.h"
#include "common/token.h"
#include "harrow/v1/types.pb.h"

namespace harrow::agent {

struct Settings {
  // Both absolute.
  fs::path data;
  fs::path cache;
  Values labels;
  std::vector<v1::Device> devices;
  uint64_t storage_limit_bytes = 0;
  absl::Duration grace_period;
  // The program that tests a device. Empty if there is none.
  std::string probe;
};

// Works for the coordinator, through any outage, until `interrupt` becomes readable. Then it stops its attempts and
// reports them. Throws if the coordinator turns it away for good.
void RunAgent(const Settings& settings, const Token& credential, const File& interrupt);

}  // namespace harrow::agent
