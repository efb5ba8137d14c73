#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "common/base/files.h"

namespace harrow {

// Hides a few files and folders from one command, and leaves the rest of the host as it is. The command cannot look
// into processes outside its sandbox either, nor gain privileges through sudo or the like.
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

  // Every path is absolute, and has no link in it.
  struct View {
    std::vector<fs::path> hidden;
    // Folders within the hidden ones that the command may use all the same.
    std::vector<fs::path> writable;
    std::vector<fs::path> readable;
  };

  // Does all that allocates. Throws std::system_error if the method needs Landlock, and the kernel lacks it.
  Sandbox(Method method, View view);

  // For the child, between vfork and exec. It changes the working directory. If it fails, errno says why.
  bool Enter() const noexcept;
  // What Enter needs to find open, or -1.
  int descriptor() const { return (ruleset_ ? ruleset_ : user_namespace_).descriptor(); }

  // Whether the command was kept from a file, which nobody may then read on its behalf.
  bool Hides(const fs::path& real_path) const;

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
  };

  Cover CoverOf(const fs::path& hidden) const;
  bool EnterNamespaces() const noexcept;
  static bool Mount(const Cover& cover) noexcept;

  Method method_;
  View view_;
  std::vector<Cover> covers_;
  std::string user_map_;
  std::string group_map_;
  File ruleset_;
  // Only for root.
  File user_namespace_;
};

}  // namespace harrow
