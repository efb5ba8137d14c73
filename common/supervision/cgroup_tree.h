#pragma once

#include <string_view>

#include "common/supervision/process_tree.h"

namespace harrow {

// A tree in a cgroup v2 of its own, which it makes when it starts, if need be, and removes once it is empty.
class CgroupTree : public ProcessTree {
 public:
  static constexpr std::string_view kNamePrefix = "harrow-";
  static bool IsOurs(const fs::path& folder);

  // Takes over a cgroup that is as good as new, in place of its removal.
  using Recycler = std::function<void(const fs::path&)>;

  explicit CgroupTree(fs::path folder, Recycler recycle = {})
      : folder_(std::move(folder)), recycle_(std::move(recycle)) {}
  ~CgroupTree() override;

  void Start(const Launch& launch, uint64_t memory_limit_bytes, const Recorder& record) override;
  const File& ending() const override { return leader_; }
  int WaitStatus() override;
  std::set<pid_t> Members() const override;
  bool IsEmpty() const override;
  bool HasExceededMemory(uint64_t limit_bytes) const override;

 private:
  void KillOnce() const override;

  bool IsReusable() const;

  fs::path folder_;
  Recycler recycle_;
  // 0 unless it is our child, and has not been reaped.
  pid_t leader_id_ = 0;
  File leader_;
  bool kernel_limits_memory_ = false;
  // Its cgroup.events, once it has run and is empty, which is for good.
  mutable std::string last_events_;
};

}  // namespace harrow
