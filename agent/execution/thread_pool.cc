#include "agent/execution/thread_pool.h"

#include <utility>

namespace harrow::agent {

void ThreadPool::Run(std::function<void()> work) {
  const std::lock_guard lock(mutex_);
  if (idle_ > pending_.size()) {
    pending_.push_back(std::move(work));
    changed_.notify_one();
  } else {
    threads_.emplace_back(&ThreadPool::Serve, this, std::move(work));
  }
}

void ThreadPool::Join() {
  std::unique_lock lock(mutex_);
  is_joining_ = true;
  changed_.notify_all();
  const std::vector<std::jthread> to_join = std::exchange(threads_, {});
  lock.unlock();
}

void ThreadPool::Serve(std::function<void()> work) {
  while (true) {
    std::exchange(work, nullptr)();
    std::unique_lock lock(mutex_);
    ++idle_;
    changed_.wait(lock, [&] { return !pending_.empty() || is_joining_; });
    --idle_;
    if (pending_.empty()) return;
    work = std::move(pending_.front());
    pending_.pop_front();
  }
}

}  // namespace harrow::agent
