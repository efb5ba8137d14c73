#pragma once

#include "common/supervision/process_tree.h"

namespace harrow {

// A tree under a keeper: a forked copy of this process that starts the command, and as a subreaper becomes the parent
// of every orphan. The keeper lives as long as any of them, also when this process dies.
class KeeperTree : public ProcessTree {
 public:
  KeeperTree() = default;
  // Of a keeper that an earlier process started.
  explicit KeeperTree(const ProcessIdentity& keeper);
  ~KeeperTree() override;

  void Start(const Launch& launch, uint64_t memory_limit_bytes, const Recorder& record) override;
  const File& ending() const override { return channel_; }
  int WaitStatus() override;
  std::set<pid_t> Members() const override;
  bool IsEmpty() const override;

 private:
  void KillOnce() const override;
  bool HasKeeper() const { return keeper_ && !HasEnded(keeper_); }

  pid_t keeper_id_ = 0;
  File keeper_;
  // A socket to the keeper, if that is our child.
  File channel_;
  // The command's session. It is all that is left to go by if the keeper is killed.
  pid_t session_ = 0;
  bool was_keeper_killed_ = false;
  bool is_keeper_leaving_ = false;
};

}  // namespace harrow
