#include "agent/crew.h"

#include <utility>

namespace harrow::agent {

void Crew::Run(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (idle_ > handed_over_.size()) {
    handed_over_.push_back(std::move(work));
    called_.notify_one();
  } else {
    threads_.emplace_back(&Crew::Serve, this, std::move(work));
  }
}

void Crew::Dismiss() {
  std::unique_lock lock(mutex_);
  is_dismissed_ = true;
  called_.notify_all();
  const std::vector<std::jthread> to_join = std::exchange(threads_, {});
  lock.unlock();
}

void Crew::Serve(std::function<void()> work) {
  while (true) {
    std::exchange(work, nullptr)();
    std::unique_lock lock(mutex_);
    ++idle_;
    called_.wait(lock, [&] { return !handed_over_.empty() || is_dismissed_; });
    --idle_;
    if (handed_over_.empty()) return;
    work = std::move(handed_over_.front());
    handed_over_.pop_front();
  }
}

}  // namespace harrow::agent
