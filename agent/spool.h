#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "common/base/files.h"
#include "common/model/ids.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::agent {

// One attempt's folder, from before its process starts until the coordinator acknowledges its report. Nothing in it is
// synced: it survives the agent's death, and what a power cut takes costs only a rerun.
class SpoolEntry {
 public:
  explicit SpoolEntry(fs::path directory) : directory_(std::move(directory)) {}

  AttemptId id() const { return directory_.filename(); }
  const fs::path& directory() const { return directory_; }
  fs::path log() const { return directory_ / "log"; }
  fs::path work() const { return directory_ / "work"; }
  fs::path inputs() const { return directory_ / "inputs"; }
  // For a suite that prepares none.
  fs::path environment() const { return directory_ / "env"; }

  // Makes the folder. Secrets are left out.
  void RecordStart(v1::Assignment assignment) const;
  void RecordTree(const std::string& record) const;
  void RecordReport(const v1::Report& report) const;

  // Absent if it was never recorded, or is damaged.
  std::optional<v1::Assignment> assignment() const;
  std::string tree_record() const;
  std::optional<v1::Report> report() const;

 private:
  void Write(const char* record, std::string_view content) const;
  std::optional<std::string> Read(const char* record) const;

  fs::path directory_;
};

// The attempts' folders. Making and removing one costs more than starting a process, so those that are done with are
// emptied and used again. Any thread may call.
class Spool {
 public:
  explicit Spool(const fs::path& data);

  // What an earlier agent process left.
  std::vector<SpoolEntry> Entries() const;
  SpoolEntry EntryFor(const AttemptId& attempt) const { return SpoolEntry(directory_ / attempt); }

  // Gives a new entry a spare folder, if there is one.
  void Furnish(const SpoolEntry& entry);
  // Removes the entry, and keeps its folder as a spare. No process may still be using it.
  void Recycle(const SpoolEntry& entry);

 private:
  fs::path directory_;
  fs::path spare_directory_;
  // What a folder has when this process has just made it.
  fs::perms folder_permissions_ = fs::perms::unknown;
  std::mutex mutex_;
  std::vector<fs::path> spares_;  // Guarded by mutex_.
};

}  // namespace harrow::agent
