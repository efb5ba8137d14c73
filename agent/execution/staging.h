#pragma once

#include <functional>
#include <string>
#include <vector>

#include "agent/execution/suite_verifier.h"
#include "agent/storage/attempt_folder.h"
#include "agent/storage/host_cache.h"

namespace harrow::agent {

// Streams a blob of an attempt's into a new file with the given mode, and verifies it.
using FetchBlob =
    std::function<void(const AttemptId&, const std::string& digest, const fs::path&, mode_t, const StopFlag&)>;

// Brings an attempt's suite and inputs into the host cache, where they stay pinned while this lives.
class Staging {
 public:
  Staging(HostCache& cache, SuiteVerifier& suites, const FetchBlob& fetch, const v1::Assignment& assignment,
          const AttemptFolder& folder, const StopFlag& stop)
      : cache_(cache), suites_(suites), fetch_(fetch), assignment_(assignment), folder_(folder), stop_(stop) {}

  // Returns the suite's folder.
  fs::path FetchSuite();
  // Each is fetched once, and linked into every attempt that needs it.
  void FetchInputs();

 private:
  fs::path FetchInput(const v1::Artifact& input);
  const fs::path& FindOrMake(const std::string& name, const std::function<void(const fs::path&)>& make);

  HostCache& cache_;
  SuiteVerifier& suites_;
  const FetchBlob& fetch_;
  const v1::Assignment& assignment_;
  const AttemptFolder& folder_;
  const StopFlag& stop_;
  std::vector<HostCache::Pin> pins_;
};

}  // namespace harrow::agent
