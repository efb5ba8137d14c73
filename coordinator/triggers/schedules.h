#pragma once

#include <thread>

#include "common/supervision/stop_flag.h"
#include "coordinator/engine/engine.h"
#include "coordinator/store/data_directory.h"
#include "harrow/v1/admin.pb.h"

// Jobs that the coordinator submits by itself.
namespace harrow::triggers {

// The schedule's first time after this one. Throws InvalidInput for a wrong cron expression or time zone.
absl::Time NextTime(const v1::SetScheduleRequest& request, absl::Time after);

// Submits one job for each schedule that comes due, however many of its times have passed, until it is destroyed.
class ScheduleRunner {
 public:
  ScheduleRunner(store::DataDirectory& data, engine::Engine& engine);
  ~ScheduleRunner() { stop_.Raise(); }

 private:
  void Run();

  store::DataDirectory& data_;
  engine::Engine& engine_;
  StopFlag stop_;
  std::jthread thread_;
};

}  // namespace harrow::triggers
