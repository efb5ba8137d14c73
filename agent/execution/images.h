#pragma once

#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <utility>

#include "agent/execution/container_engine.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::agent {

// Offers the coordinator what an image's name means on this host, and returns what it means for the attempt's job.
using PinImage = std::function<std::string(const v1::Assignment&, const std::string& reference, const StopFlag&)>;

// Brings images onto the host. A tag can move, so it is pulled again for each job, and all the job's hosts then use the
// digest that the first of them got. Any thread may call.
class Images {
 public:
  explicit Images(PinImage pin) : pin_(std::move(pin)) {}

  // Returns the name to run, which the host then has. Throws if it cannot be had.
  std::string Fetch(const ContainerEngine& engine, const v1::Assignment& assignment, const StopFlag& stop);

 private:
  std::string Resolve(const ContainerEngine& engine, const v1::Assignment& assignment, const StopFlag& stop);

  PinImage pin_;
  std::mutex mutex_;
  std::map<std::pair<uint64_t, std::string>, std::string> resolved_;  // Guarded by mutex_. By job and name.
};

}  // namespace harrow::agent
