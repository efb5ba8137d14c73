#pragma once

#include <absl/time/time.h>
#include <sys/types.h>

#include <cstdint>
#include <vector>

#include "common/base/files.h"

namespace harrow {

// Which files and folders a command may not see. Every path is absolute, and has no link in it.
class FileView {
 public:
  enum class Access : std::uint8_t { kHidden, kWritable, kReadable };

  struct Entry {
    fs::path path;
    Access access = Access::kHidden;
    bool is_folder = true;
    dev_t device = 0;
    ino_t inode = 0;
    absl::Time changed_at;
  };

  // The command may use the writable and the readable folders, though they lie within hidden ones.
  explicit FileView(std::vector<fs::path> hidden, std::vector<fs::path> writable = {},
                    std::vector<fs::path> readable = {});

  // Only what exists and makes a difference, with the hidden first.
  const std::vector<Entry>& entries() const { return entries_; }
  std::vector<fs::path> PathsWith(Access access) const;
  bool Hides(const fs::path& real_path) const;
  // They name the same inodes, no plain file has been touched, and at most the last name of a writable folder differs.
  bool HasSameFilesAs(const FileView& other) const;

 private:
  void Add(std::vector<fs::path> paths, Access access);
  bool IsListed(const fs::path& path) const;

  std::vector<Entry> entries_;
};

}  // namespace harrow
