#pragma once

#include <absl/time/time.h>

#include <memory>
#include <string>
#include <vector>

#include "harrow/v1/types.pb.h"

namespace harrow::engine {

// What a transaction has done that is worth counting once it is committed.
struct Readings {
  // Of tasks, for their first device.
  std::vector<absl::Duration> waits;
  // Of tasks' attempts.
  std::vector<v1::Outcome> outcomes;
  // Of jobs.
  std::vector<v1::State> endings;
};

// Counts what has happened since the coordinator started. Any thread may call.
class Meters {
 public:
  Meters();
  ~Meters();

  void Count(const Readings& readings);
  void CountCommit(absl::Duration took);
  void CountFailedCommit();

  // In Prometheus's text format.
  std::string Text() const;

 private:
  struct Parts;

  std::unique_ptr<Parts> parts_;
};

}  // namespace harrow::engine
