#pragma once

#include <mutex>
#include <vector>

#include "agent/storage/attempt_folder.h"

namespace harrow::agent {

// The folders of the attempts that the coordinator has yet to acknowledge. Making and removing one costs more than
// starting a process, so those that are done with are emptied and used again. Any thread may call.
class Spool {
 public:
  explicit Spool(const fs::path& data);

  // What an earlier agent process left.
  std::vector<AttemptFolder> Folders() const;
  AttemptFolder FolderOf(const AttemptId& attempt) const { return AttemptFolder(directory_ / attempt); }

  // Makes a new folder of a spare one, if there is one.
  void ReuseSpare(const AttemptFolder& folder);
  // Keeps the folder as a spare. No process may still be using it.
  void Recycle(const AttemptFolder& folder);

 private:
  fs::path directory_;
  fs::path spare_directory_;
  // What a folder has when this process has just made it.
  fs::perms folder_permissions_ = fs::perms::unknown;
  std::mutex mutex_;
  std::vector<fs::path> spares_;  // Guarded by mutex_.
};

}  // namespace harrow::agent
