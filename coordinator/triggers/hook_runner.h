#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "coordinator/farm/hooks.h"

namespace harrow::triggers {

// Runs the calls of hooks as they come due, until it is destroyed: one at a time for each hook, on a thread that is
// that hook's own. Between calls it sleeps, and reads nothing.
class HookRunner {
 public:
  // `directory` is its own. It first ends what an earlier process left running there.
  HookRunner(farm::Farm& farm, farm::Identity identity, const fs::path& directory);
  // Ends the commands that are running. Their calls wait for the next start.
  ~HookRunner();

 private:
  class Worker;

  void Run(const std::stop_token& stop);
  // Returns when it next has something to start.
  absl::Time StartDueRounds();

  farm::Farm& farm_;
  farm::Identity identity_;
  fs::path directory_;
  // By hook. Only for `thread_`.
  std::map<std::string, std::unique_ptr<Worker>> workers_;
  std::jthread thread_;
};

}  // namespace harrow::triggers
