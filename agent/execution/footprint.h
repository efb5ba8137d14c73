#pragma once

#include <absl/time/time.h>

#include <map>
#include <mutex>
#include <set>
#include <string>
#include <thread>

#include "agent/health/card_monitor.h"
#include "common/supervision/process_tree.h"
#include "common/supervision/stop_flag.h"
#include "harrow/v1/agent.pb.h"

// Measures what an attempt takes of its card and its host, so that later ones can be packed by it.
namespace harrow::agent {

// The memory in use on each card, and the attempts that it could be due to. Any thread may call.
class CardMeter {
 public:
  struct Tenant {
    uint64_t share_mib = 0;
    // The meter writes it, until Leave.
    v1::Footprint footprint;
  };

  explicit CardMeter(CardMonitor& monitor) : monitor_(monitor) {}

  void Enter(const std::string& device, Tenant& tenant);
  void Leave(const std::string& device, Tenant& tenant);
  // Takes a reading, unless one has begun within this time. It blocks.
  void Sample(const std::string& device, absl::Duration interval);
  // What the card's tenants hold beyond their shares. It blocks.
  uint64_t ExcessMib(const std::string& device);

 private:
  struct Card {
    std::set<Tenant*> tenants;
    absl::Time sampled_at = absl::InfinitePast();
    // Counts each Enter and Leave, since a reading that spans one cannot be laid at anyone's door.
    uint64_t changes = 0;
    bool was_overfull = false;

    uint64_t SharesMib() const;
  };

  CardMonitor& monitor_;
  std::mutex mutex_;
  std::map<std::string, Card> cards_;
};

// For the time in which one attempt's processes run.
class FootprintMeter {
 public:
  FootprintMeter(CardMeter& cards, const v1::Assignment& assignment);
  FootprintMeter(const FootprintMeter&) = delete;
  FootprintMeter& operator=(const FootprintMeter&) = delete;
  ~FootprintMeter() { Finish(); }

  // As often as the caller likes: it takes few of the readings once the attempt has run for a while.
  void SampleProcesses(const ProcessTree& tree);
  v1::Footprint Finish();

 private:
  absl::Duration Interval() const;

  CardMeter& cards_;
  std::string device_;
  absl::Time started_at_;
  absl::Time next_sample_;
  CardMeter::Tenant tenant_;
  v1::Footprint of_host_;
  absl::Duration cpu_time_;
  StopFlag finished_;
  // Its own, since a vendor's tool can take seconds to answer.
  std::thread sampler_;
};

}  // namespace harrow::agent
