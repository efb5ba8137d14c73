// Plays one job through the real scheduler on simulated time.
//
//   harrow-schedule-replay HOSTS CARDS [LEASES] < TASKS
//
// Each line is a task: the number of its stage, its expected seconds or 0 for none, the seconds that it takes alone,
// its cards, its share in MiB or 0 for none, and the MiB that it really holds. It prints the seconds until the end or
// until so many LEASES have ended, how many tasks ran again and for how many seconds, and the scheduler's nanoseconds
// for each lease.
//
// A card has 80 GiB and four cores. A task needs a core, and the card's compute for 30% of its time, so more than three
// slow each other down. One that finds too little memory left fails half-way, and runs again alone.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <iostream>
#include <list>

#include "coordinator/scheduler/scheduler.h"

namespace harrow::scheduler {
namespace {

constexpr Share kCard = {.card_mib = 80 << 10, .millicores = 4000};
constexpr double kComputeShare = 0.3;

struct RecordedTask {
  Waiting waiting;
  double seconds = 0;
  uint32_t held_mib = 0;
};

class Replay {
 public:
  Replay(int hosts, int cards, std::istream& input) {
    std::vector<DeviceFacts> devices(cards, {.capacity = kCard, .is_combinable = true});
    for (int card = 0; card < cards; ++card) devices[card].id = std::to_string(card);
    for (int host = 0; host < hosts; ++host) scheduler_.Connect(std::to_string(host), devices, {}, now_);
    std::map<StageId, std::vector<Waiting>> stages;
    RecordedTask task;
    Size& size = task.waiting.size;
    uint32_t share_mib = 0;
    for (double stage = 0, expected = 0;
         input >> stage >> expected >> task.seconds >> size.devices >> share_mib >> task.held_mib;) {
      task.waiting.task = std::ssize(tasks_);
      task.waiting.expected = expected > 0 ? absl::Seconds(expected) : kUnknownTime;
      size.share = share_mib > 0 ? std::optional(Share{.card_mib = share_mib, .millicores = 1000}) : std::nullopt;
      stages[static_cast<StageId>(stage) + 1].push_back(tasks_.emplace_back(task).waiting);
    }
    for (auto& [id, waiting] : stages) scheduler_.AddStage({.id = id}, std::move(waiting));
  }

  void Play(size_t max_leases) {
    for (Dispatch(); !running_.empty() && ended_ < max_leases; Dispatch()) EndNext();
    if (running_.empty() && ended_ != tasks_.size() + reruns_) throw std::logic_error("some tasks never ran");
    fmt::print("{} {} {} {}\n", absl::ToDoubleSeconds(now_ - absl::UnixEpoch()), reruns_, rerun_seconds_,
               in_scheduler_.count() / leases_);
  }

 private:
  struct Running {
    Lease lease;
    // As it would take alone.
    double seconds_left = 0;
    uint32_t held_mib = 0;
    bool fails = false;
  };

  void Dispatch() {
    const auto start = std::chrono::steady_clock::now();
    std::vector<Lease> leases = scheduler_.Dispatch(now_);
    in_scheduler_ += std::chrono::steady_clock::now() - start;
    for (Lease& lease : leases) {
      const RecordedTask& task = tasks_.at(lease.task.value_or(-1));
      uint32_t held_mib = task.held_mib;
      for (const Running& other : running_) held_mib += other.lease.place == lease.place ? other.held_mib : 0;
      const bool fails = held_mib > kCard.card_mib;
      running_.push_back({std::move(lease), task.seconds / (fails ? 2 : 1), fails ? 0 : task.held_mib, fails});
    }
  }

  void EndNext() {
    std::map<Place, int> tenants;
    for (const Running& attempt : running_) ++tenants[attempt.lease.place];
    const auto slowdown = [&](const Running& attempt) {
      return std::max(1.0, kComputeShare * tenants[attempt.lease.place]);
    };
    const auto time_left = [&](const Running& attempt) { return attempt.seconds_left * slowdown(attempt); };
    const auto next = std::ranges::min_element(running_, {}, time_left);
    const double seconds = time_left(*next);
    for (Running& attempt : running_) attempt.seconds_left -= seconds / slowdown(attempt);
    now_ += absl::Seconds(seconds);

    const Lease& lease = next->lease;
    int64_t excess_mib = 0;
    for (const Running& other : running_) {
      if (&other == &*next || other.lease.place != lease.place) continue;
      excess_mib += int64_t{other.held_mib} - other.lease.share.value_or(Share()).card_mib;
    }
    scheduler_.Release(lease.place.agent, lease.attempt, now_, std::max<int64_t>(excess_mib, 0));
    if (next->fails) {
      scheduler_.EnqueueRerun(lease.stage, {.task = lease.task.value_or(-1), .expected = lease.expected});
      ++reruns_;
      rerun_seconds_ += tasks_.at(lease.task.value_or(-1)).seconds;
    }
    running_.erase(next);
    ++ended_;
  }

  std::vector<RecordedTask> tasks_;
  std::list<Running> running_;
  absl::Time now_ = absl::UnixEpoch();
  size_t leases_ = 0;
  size_t ended_ = 0;
  size_t reruns_ = 0;
  double rerun_seconds_ = 0;
  std::chrono::nanoseconds in_scheduler_{0};
  Scheduler scheduler_{absl::InfiniteDuration(), absl::InfiniteDuration(),
                       [this] { return std::to_string(++leases_); }};
};

}  // namespace
}  // namespace harrow::scheduler

int main(int argc, char** argv) try {
  if (argc != 3 && argc != 4) throw std::invalid_argument("usage: harrow-schedule-replay HOSTS CARDS [LEASES] < TASKS");
  std::ios::sync_with_stdio(false);
  harrow::scheduler::Replay(std::stoi(argv[1]), std::stoi(argv[2]), std::cin)
      .Play(argc == 4 ? std::stoul(argv[3]) : SIZE_MAX);
  return 0;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 2;
}
