#pragma once

#include <optional>
#include <vector>

#include "common/files.h"
#include "common/ids.h"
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

  // Makes the folder. Secrets are left out.
  void RecordStart(v1::Assignment assignment) const;
  void RecordTree(const std::string& record) const;
  void RecordReport(const v1::Report& report) const;

  // Absent if it was never recorded, or is damaged.
  std::optional<v1::Assignment> assignment() const;
  std::string tree_record() const;
  std::optional<v1::Report> report() const;

 private:
  fs::path directory_;
};

// What an earlier agent process left in `directory`, which is made if need be.
std::vector<SpoolEntry> OpenSpool(const fs::path& directory);

}  // namespace harrow::agent
