#include "common/supervision/recovery.h"

#include "common/supervision/cgroup_tree.h"
#include "common/supervision/keeper_tree.h"

namespace harrow {

std::unique_ptr<ProcessTree> RecoverTree(const std::string& record) {
  if (CgroupTree::IsOurs(record)) return std::make_unique<CgroupTree>(record);
  const std::optional<ProcessIdentity> keeper = ProcessIdentity::Parse(record);
  return keeper ? std::make_unique<KeeperTree>(*keeper) : nullptr;
}

}  // namespace harrow
