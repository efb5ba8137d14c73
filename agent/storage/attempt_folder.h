#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "common/base/files.h"
#include "common/model/ids.h"
#include "harrow/v1/agent.pb.h"

namespace harrow::agent {

// One attempt's folder, from before its process starts until the coordinator acknowledges its report. Nothing in it is
// synced: it survives the agent's death, and what a power cut takes costs only a rerun.
class AttemptFolder {
 public:
  explicit AttemptFolder(fs::path directory) : directory_(std::move(directory)) {}

  AttemptId id() const { return directory_.filename(); }
  const fs::path& directory() const { return directory_; }
  fs::path log() const { return directory_ / "log"; }
  fs::path work() const { return directory_ / "work"; }
  fs::path inputs() const { return directory_ / "inputs"; }
  fs::path temporary() const { return directory_ / "tmp"; }
  // A link to that. A socket's path may have only 107 bytes, and programs put theirs in TMPDIR.
  fs::path temporary_link() const;
  // The artifacts from which secrets were masked, by their new digests.
  fs::path masked() const { return directory_ / "masked"; }
  // For a suite that prepares none.
  fs::path environment() const { return directory_ / "env"; }

  // Nothing if the attempt has printed none.
  std::optional<File> OpenLog() const;

  // Makes the folder. Secrets are left out.
  void RecordStart(v1::Assignment assignment) const;
  void RecordTree(const std::string& record) const;
  void RecordReport(const v1::Report& report) const;

  // Absent if it was never recorded, or is damaged.
  std::optional<v1::Assignment> assignment() const;
  std::string tree_record() const;
  std::optional<v1::Report> report() const;

  // Empties it for another attempt, and returns whether it could. A new folder has these permissions.
  bool Reset(fs::perms permissions) const;

 private:
  void Write(const char* record, std::string_view content) const;
  std::optional<std::string> Read(const char* record) const;

  fs::path directory_;
};

}  // namespace harrow::agent
