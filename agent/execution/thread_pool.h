#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace harrow::agent {

// Threads for work that blocks for hours. Nothing ever queues: if none is idle, there is one more.
class ThreadPool {
 public:
  ThreadPool() = default;
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool() { Join(); }

  // Throws std::system_error if no thread can be had.
  void Run(std::function<void()> work);
  // Waits for all work to end. None may follow.
  void Join();

 private:
  void Serve(std::function<void()> work);

  std::mutex mutex_;
  std::condition_variable changed_;
  // All guarded by mutex_.
  std::deque<std::function<void()>> pending_;
  size_t idle_ = 0;
  bool is_joining_ = false;
  std::vector<std::jthread> threads_;
};

}  // namespace harrow::agent
