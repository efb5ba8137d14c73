#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "common/base/files.h"
#include "common/supervision/file_view.h"
#include "common/supervision/mount_namespace.h"

namespace harrow {

// Hides a few files and folders from one command at a time, and leaves the rest of the host as it is. The command
// cannot look into processes outside its sandbox either, nor gain privileges through sudo or the like.
class Sandbox {
 public:
  enum class Method : std::uint8_t {
    // For root: empty folders are mounted over what is hidden, and Landlock shields the other processes.
    kMountNamespace,
    // The same mounts, which any user may make in a user namespace. That also shields the other processes.
    kUserNamespace,
    // Landlock can only allow, so it allows all that lies beside the paths to what is hidden. Nothing new can be made
    // in the folders on those paths.
    kLandlock,
  };

  static constexpr size_t kDescriptors = 4;

  // Does all that allocates. Throws std::system_error if the kernel does not allow the method.
  Sandbox(Method method, FileView view);

  // Makes it serve another command, if the view has the same files. After a failure, it is of no more use. Whatever the
  // last command left running can look into the next.
  bool Adopt(const FileView& view);
  const FileView& view() const { return view_; }

  // For the child, between vfork and exec. It changes the working directory. If it fails, errno says why.
  bool Enter() const noexcept;
  // What Enter needs to find open, or -1.
  std::array<int, kDescriptors> descriptors() const noexcept;

  // Whether the command was kept from a file, which nobody may then read on its behalf.
  bool Hides(const fs::path& real_path) const { return IsWithin(real_path, "/proc") || view_.Hides(real_path); }

 private:
  // Whether a new one would be the same.
  bool IsCurrent() const;

  FileView view_;
  fs::file_time_type made_at_ = fs::file_time_type::clock::now();
  File host_mounts_;
  // Under Landlock, the folders whose entries it names.
  std::vector<fs::path> listed_;
  std::optional<MountNamespace> mounts_;
  File ruleset_;
};

}  // namespace harrow
