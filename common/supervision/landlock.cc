#include "common/supervision/landlock.h"

#include <fcntl.h>
#include <linux/landlock.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cstdint>
#include <system_error>

namespace harrow::landlock {
namespace {

// Newer than Debian 12's headers.
constexpr uint64_t kTruncate = uint64_t{1} << 14;
constexpr uint64_t kReading = LANDLOCK_ACCESS_FS_EXECUTE | LANDLOCK_ACCESS_FS_READ_FILE;
constexpr uint64_t kRightsToFiles = kReading | LANDLOCK_ACCESS_FS_WRITE_FILE | kTruncate;

// Listing stays free, since a right to list a folder would extend to all that is below it.
uint64_t AllRights() {
  static const auto kVersion = syscall(SYS_landlock_create_ruleset, nullptr, 0, LANDLOCK_CREATE_RULESET_VERSION);
  return ((kTruncate - 1) & ~LANDLOCK_ACCESS_FS_READ_DIR) | (kVersion >= 3 ? kTruncate : 0);
}

File NewRuleset(uint64_t handled) {
  const landlock_ruleset_attr attributes = {.handled_access_fs = handled};
  File ruleset(static_cast<int>(syscall(SYS_landlock_create_ruleset, &attributes, sizeof(attributes), 0)));
  if (!ruleset) ThrowErrno("create", "a Landlock ruleset");
  return ruleset;
}

// A link needs no rule, and what has just gone or cannot be reached gets none.
void Allow(const File& ruleset, const fs::path& path, uint64_t rights) {
  const File file(open(path.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  struct stat status = {};
  if (!file || fstat(file.descriptor(), &status) != 0 || S_ISLNK(status.st_mode)) return;
  const landlock_path_beneath_attr rule = {.allowed_access = S_ISDIR(status.st_mode) ? rights : rights & kRightsToFiles,
                                           .parent_fd = file.descriptor()};
  syscall(SYS_landlock_add_rule, ruleset.descriptor(), LANDLOCK_RULE_PATH_BENEATH, &rule, 0);
}

void AllowAround(const File& ruleset, const fs::path& root, const std::vector<fs::path>& hidden,
                 std::vector<fs::path>& listed) {
  if (std::ranges::none_of(hidden, [&](const fs::path& path) { return IsWithin(path, root); })) {
    Allow(ruleset, root, AllRights());
  } else if (std::ranges::count(hidden, root) == 0) {
    listed.push_back(root);
    std::error_code unlistable;
    for (const auto& entry : fs::directory_iterator(root, unlistable)) {
      AllowAround(ruleset, entry.path(), hidden, listed);
    }
  }
}

}  // namespace

File AllowAllFiles() {
  File ruleset = NewRuleset(LANDLOCK_ACCESS_FS_REFER);
  Allow(ruleset, "/", LANDLOCK_ACCESS_FS_REFER);
  return ruleset;
}

File AllowAllBut(const std::vector<fs::path>& hidden, std::vector<fs::path>& listed) {
  File ruleset = NewRuleset(AllRights());
  AllowAround(ruleset, "/", hidden, listed);
  return ruleset;
}

void AllowWriting(const File& ruleset, const fs::path& folder) { Allow(ruleset, folder, AllRights()); }

void AllowReading(const File& ruleset, const fs::path& folder) { Allow(ruleset, folder, kReading); }

bool Enforce(const File& ruleset) noexcept { return syscall(SYS_landlock_restrict_self, ruleset.descriptor(), 0) == 0; }

}  // namespace harrow::landlock
