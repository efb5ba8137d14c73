#pragma once

#include <cstdint>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "common/model/ids.h"
#include "common/supervision/launch.h"
#include "common/supervision/sandbox.h"

namespace harrow::agent {

// How this host keeps tasks away from what is Harrow's own: credentials, tokens, and other attempts' files.
class Confinement {
 public:
  enum class Kind : std::uint8_t { kAuto, kNamespaces, kLandlock, kNone };

  // Finds a method that works, by trying each on a command. `user` is whom tasks run as, if not the agent's own.
  Confinement(Kind kind, const Account* user);

  bool has_sandbox() const { return method_.has_value(); }
  // For people: the method, or why there is none.
  const std::string& description() const { return description_; }
  // Why no task may run here, with the remedy. Empty if tasks may.
  const std::string& obstacle() const { return obstacle_; }

  // Any thread may call these.
  void Hide(const fs::path& path);
  // A coordinator's path may mean something else on this host, so it is hidden only once HideNewFarmData has found a
  // farm's data there.
  void HideIfFarmData(const fs::path& folder);
  void HideNewFarmData();
  // The agent's own, if tasks can write to that. Otherwise one in `data`, with links to all that the first has.
  fs::path HomeForTasks(const fs::path& data) const;
  // Nothing if tasks go unconfined. Throws the obstacle.
  std::optional<Sandbox> SandboxFor(JobId job, std::vector<fs::path> writable, std::vector<fs::path> readable);
  // For a later attempt of the same job and suite, which has the same secrets. It must get this one's recycled folder.
  void KeepSpare(JobId job, Sandbox sandbox);
  // A spare keeps the host's disks busy, so call this now and then.
  void DropSpares();

 private:
  // Whether a task would be unable to make new files directly in this folder.
  bool Freezes(const fs::path& folder) const;
  std::optional<Sandbox> TakeSpare(JobId job, const FileView& view);

  std::optional<Sandbox::Method> method_;
  std::string description_;
  std::string obstacle_;
  mutable std::mutex mutex_;
  // All guarded by mutex_.
  std::vector<fs::path> hidden_;
  std::set<fs::path> coordinator_folders_;
  std::multimap<JobId, Sandbox> spares_;
};

}  // namespace harrow::agent
