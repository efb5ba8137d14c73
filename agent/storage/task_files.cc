#include "agent/storage/task_files.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::agent {

std::optional<File> OpenTaskFile(const fs::path& folder, const fs::path& path) {
  const fs::path whole = folder / path;
  struct stat given = {};
  if (lstat(folder.c_str(), &given) != 0 || given.st_uid == geteuid()) return File::OpenIfExists(whole);

  // O_PATH opens nothing yet, and what it has found cannot be swapped after the check.
  const File found(open(whole.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  if (!found && errno == ENOENT) return std::nullopt;
  struct stat status = {};
  if (!found || fstat(found.descriptor(), &status) != 0) ThrowErrno("open", whole);
  if (!S_ISREG(status.st_mode) || status.st_uid != given.st_uid) {
    throw PermissionDenied("{} is a link, or not a plain file of the task's user", Quoted(path.string()));
  }
  return File::Open(ProcPathOf(found), O_RDONLY);
}

fs::path ProcPathOf(const File& file) { return fmt::format("/proc/self/fd/{}", file.descriptor()); }

}  // namespace harrow::agent
