#include "agent/storage/data_directory.h"

#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/process.h"
#include "common/base/text.h"

namespace harrow::agent {
namespace {

constexpr std::string_view kDataFormat = "1";

}  // namespace

void CheckDataFormat(const fs::path& data) {
  const std::optional<std::string> format = ReadFileIfExists(data / "format");
  if (!format) {
    ReplaceFile(data / "format", std::string(kDataFormat) + '\n');
  } else if (Trimmed(*format) != kDataFormat) {
    throw FailedPrecondition("{} has format {}, and this agent knows {}; run the newer Harrow that wrote it",
                             data.string(), Quoted(Trimmed(*format)), kDataFormat);
  }
}

void DisownCopiedAttempts(const fs::path& data, const File& lock) {
  const std::string recorded = lock.ReadAt(0);
  const std::optional<ProcessIdentity> owner = ProcessIdentity::Parse(Split(recorded, '\n').front());
  if (owner && owner->Exists() && !HasEnded(OpenProcess(owner->pid))) {
    log::Warning("{} is a copy of the directory of process {}, whose attempts are left to it", data.string(),
                 owner->pid);
    RemoveTree(data / "attempts");
  }
  // A full disk must not keep the agent from starting.
  const std::string own = ProcessIdentity::Of(getpid()).ToString();
  [[maybe_unused]] const ssize_t written = pwrite(lock.descriptor(), own.data(), own.size(), 0);
}

fs::path MakeDataDirectoryIn(const fs::path& parent) {
  fs::create_directories(parent);
  const fs::path shared = parent / fmt::format("harrow-agents-{}", geteuid());
  while (true) {
    if (mkdir(shared.c_str(), 0711) != 0 && errno != EEXIST) ThrowErrno("make a folder in", parent);
    if (struct stat status = {};
        lstat(shared.c_str(), &status) == 0 && (!S_ISDIR(status.st_mode) || status.st_uid != geteuid())) {
      throw FailedPrecondition("{} is not a folder of this user's; remove it, or give another --data", shared.string());
    }
    std::string name = shared / "XXXXXX";
    if (mkdtemp(name.data()) != nullptr) return name;
    // Otherwise the last agent to leave has just removed the shared folder.
    if (errno != ENOENT) ThrowErrno("make a folder in", shared);
  }
}

void RemoveDataDirectory(const fs::path& data) {
  RemoveTree(data);
  rmdir(data.parent_path().c_str());
}

}  // namespace harrow::agent
