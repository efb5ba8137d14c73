#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "common/base/files.h"
#include "common/supervision/file_view.h"

namespace harrow {

// The host's mounts, with empty folders over what a view hides. Making one for each command would slow the shortest
// tasks by a sixth, so it can serve one after another. No command can change it.
class MountNamespace {
 public:
  // Throws std::system_error if the kernel refuses. Without a user namespace, it needs root.
  MountNamespace(const FileView& view, bool in_user_namespace);

  // For a writable folder that has been given another name on the host.
  bool Rename(const fs::path& from, const fs::path& to) const;

  // For the child, between vfork and exec. It changes the working directory. If it fails, errno says why.
  bool Enter() const noexcept;
  // What Enter needs to find open, or -1.
  std::array<int, 3> descriptors() const { return {users_.descriptor(), mounts_.descriptor(), root_.descriptor()}; }

 private:
  struct Bind {
    // Relative to the covered folder.
    std::string source;
    std::string target;
    // 0 to leave it writable.
    uint64_t remount_flags = 0;
  };
  struct Cover {
    std::string path;
    bool is_folder = true;
    // Parents first.
    std::vector<std::string> mount_points;
    std::vector<Bind> binds;
    // The one way to change the folder, which commands see through a read-only mount.
    File folder;
  };

  static Cover CoverOf(const FileView::Entry& hidden, const FileView& view);
  // These run in a process that shares our memory and descriptors.
  bool Make() noexcept;
  bool Unshare() noexcept;
  static bool Mount(Cover& cover) noexcept;

  bool in_user_namespace_;
  std::string user_map_;
  std::string group_map_;
  std::vector<Cover> covers_;
  // They keep the inode numbers of what is hidden from going to other files, as the mounts do for the rest.
  std::vector<File> pins_;
  File users_;
  File mounts_;
  // Entering a mount namespace leads out of a chroot, and this back into it.
  File root_;
};

}  // namespace harrow
