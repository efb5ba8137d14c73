#include "common/supervision/file_view.h"

#include <sys/stat.h>

#include <algorithm>

namespace harrow {

FileView::FileView(std::vector<fs::path> hidden, std::vector<fs::path> writable, std::vector<fs::path> readable) {
  Add(std::move(hidden), Access::kHidden);
  Add(std::move(writable), Access::kWritable);
  Add(std::move(readable), Access::kReadable);
}

void FileView::Add(std::vector<fs::path> paths, Access access) {
  // Parents first, since they make what lies in them redundant.
  std::ranges::sort(paths, {}, &fs::path::native);
  for (fs::path& path : paths) {
    const bool is_redundant = Hides(path) == (access == Access::kHidden) || IsListed(path);
    struct stat status = {};
    if (is_redundant || stat(path.c_str(), &status) != 0) continue;
    entries_.push_back({std::move(path), access, S_ISDIR(status.st_mode), status.st_dev, status.st_ino,
                        absl::TimeFromTimespec(status.st_ctim)});
  }
}

bool FileView::IsListed(const fs::path& path) const {
  return std::ranges::any_of(entries_, [&](const Entry& entry) { return entry.path.native() == path.native(); });
}

std::vector<fs::path> FileView::PathsWith(Access access) const {
  std::vector<fs::path> paths;
  for (const Entry& entry : entries_) {
    if (entry.access == access) paths.push_back(entry.path);
  }
  return paths;
}

bool FileView::Hides(const fs::path& real_path) const {
  bool is_hidden = false;
  for (const Entry& entry : entries_) {
    if (IsWithin(real_path, entry.path)) is_hidden = entry.access == Access::kHidden;
  }
  return is_hidden;
}

bool FileView::HasSameFilesAs(const FileView& other) const {
  return std::ranges::equal(entries_, other.entries_, [](const Entry& one, const Entry& two) {
    // A file that was unlinked has lost its cover, even if it is back.
    if (!one.is_folder && one.changed_at != two.changed_at) return false;
    return one.inode == two.inode && one.device == two.device && one.access == two.access &&
           (one.path.native() == two.path.native() ||
            (one.access == Access::kWritable && one.path.parent_path() == two.path.parent_path()));
  });
}

}  // namespace harrow
