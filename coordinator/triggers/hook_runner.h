#pragma once

#include <map>
#include <memory>
#include <string>
#include <thread>

#include "coordinator/auth/tokens.h"
#include "coordinator/engine/engine.h"
#include "coordinator/store/data_directory.h"

namespace harrow::triggers {

// Runs the calls of hooks as they come due, until it is destroyed: one at a time for each hook, on a thread that is
// that hook's own. Between calls it sleeps, and reads nothing.
class HookRunner {
 public:
  // It first ends the commands that an earlier process left running.
  HookRunner(store::DataDirectory& data, engine::Engine& engine, auth::Identity identity);
  // Ends the commands that are running. Their calls wait for the next start.
  ~HookRunner();

 private:
  class Worker;

  void Run(const std::stop_token& stop);
  // Returns when it next has something to start.
  absl::Time StartDueRounds();

  store::DataDirectory& data_;
  engine::Engine& engine_;
  auth::Identity identity_;
  fs::path directory_;
  // By hook. Only for `thread_`.
  std::map<std::string, std::unique_ptr<Worker>> workers_;
  std::jthread thread_;
};

}  // namespace harrow::triggers
