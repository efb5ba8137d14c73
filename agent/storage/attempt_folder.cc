#include "agent/storage/attempt_folder.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>

#include "common/base/digest.h"

namespace harrow::agent {
namespace {

constexpr const char* kAssignment = "assignment";
constexpr const char* kTree = "tree";
constexpr const char* kReport = "report";
// A task can write to the folder, and may have put a link or a pipe in the place of a file.
constexpr int kDistrust = O_NOFOLLOW | O_NONBLOCK;
constexpr off_t kMaxSpareRecordBytes = 4096;

// A record is written over the one before, since truncating a file makes ext4 write it out. This first line tells it
// from that one, and from one that was cut short.
std::string HeaderOf(const AttemptId& attempt, std::string_view content) {
  return fmt::format("{} {} {}\n", attempt, Digest(content), content.size());
}

template <typename Message>
std::optional<Message> Parsed(const std::optional<std::string>& bytes) {
  Message message;
  return bytes && message.ParseFromString(*bytes) ? std::optional(std::move(message)) : std::nullopt;
}

// A spare's folders are given this time. Whoever adds or removes a name in one changes it, so one stat(2) tells that a
// folder is still empty.
constexpr timespec kUntouched = {.tv_sec = 1'000'000'000, .tv_nsec = 0};
constexpr std::array kFolders = {"work", "inputs", "env", "tmp"};
constexpr std::array kFiles = {kAssignment, kTree, kReport, "log"};

// Makes a folder that is done with as good as new.
class Cleaner {
 public:
  Cleaner(const fs::path& path, mode_t folder_mode)
      : path_(path), folder_(File::Open(path, O_PATH | O_DIRECTORY | O_NOFOLLOW)), folder_mode_(folder_mode) {}

  // Returns whether it could.
  bool Clean() const {
    if (StatusOf(".").st_mode != folder_mode_) return false;
    for (const char* name : kFolders) {
      if (!IsUntouched(name) && !MarkOrRemove(name)) return false;
    }
    for (const char* name : kFiles) {
      const struct stat file = StatusOf(name);
      const off_t most = std::string_view(name) == "log" ? 0 : kMaxSpareRecordBytes;
      const bool may_stay = file.st_mode == (S_IFREG | 0600) && file.st_nlink == 1 && file.st_size <= most;
      if (!may_stay && !RemoveTree(path_ / name)) return false;
    }
    return IsUntouched(".") || (RemoveUnknownEntries() && MarkUntouched("."));
  }

 private:
  struct stat StatusOf(const char* name) const {
    struct stat status = {};
    fstatat(folder_.descriptor(), name, &status, AT_SYMLINK_NOFOLLOW);
    return status;
  }

  bool IsUntouched(const char* name) const {
    const struct stat status = StatusOf(name);
    return status.st_mode == folder_mode_ && status.st_mtim.tv_sec == kUntouched.tv_sec;
  }

  bool MarkUntouched(const char* name) const {
    const std::array times = {kUntouched, kUntouched};
    return utimensat(folder_.descriptor(), name, times.data(), AT_SYMLINK_NOFOLLOW) == 0;
  }

  bool MarkOrRemove(const char* name) const {
    const bool is_empty = StatusOf(name).st_mode == folder_mode_ && fs::is_empty(path_ / name);
    // The next attempt makes what is missing.
    return is_empty ? MarkUntouched(name) : RemoveTree(path_ / name);
  }

  bool RemoveUnknownEntries() const {
    bool are_gone = true;
    for (const fs::directory_entry& part : fs::directory_iterator(path_)) {
      const std::string name = part.path().filename();
      if (std::ranges::count(kFolders, name) + std::ranges::count(kFiles, name) == 0) {
        are_gone &= RemoveTree(part.path());
      }
    }
    return are_gone;
  }

  const fs::path& path_;
  File folder_;
  mode_t folder_mode_;
};

}  // namespace

fs::path AttemptFolder::temporary_link() const {
  constexpr size_t kDigits = 12;
  return "/tmp/harrow-" + id().substr(id().size() - std::min(id().size(), kDigits));
}

std::optional<File> AttemptFolder::OpenLog() const {
  File file(open(log().c_str(), O_RDONLY | O_CLOEXEC | kDistrust), log());
  return file ? std::optional(std::move(file)) : std::nullopt;
}

void AttemptFolder::Write(const char* record, std::string_view content) const {
  File::Open(directory_ / record, O_WRONLY | O_CREAT | kDistrust, 0600).Write(HeaderOf(id(), content).append(content));
}

std::optional<std::string> AttemptFolder::Read(const char* record) const {
  const fs::path path = directory_ / record;
  const std::string bytes = fs::is_regular_file(fs::symlink_status(path)) ? ReadFile(path) : "";
  const std::string header = bytes.substr(0, bytes.find('\n') + 1);
  size_t size = 0;
  if (!absl::SimpleAtoi(header.substr(header.rfind(' ') + 1), &size)) return std::nullopt;
  std::string content = bytes.substr(header.size(), size);
  return header == HeaderOf(id(), content) ? std::optional(std::move(content)) : std::nullopt;
}

void AttemptFolder::RecordStart(v1::Assignment assignment) const {
  assignment.clear_secrets();
  fs::create_directories(work());
  Write(kAssignment, assignment.SerializeAsString());
}

void AttemptFolder::RecordTree(const std::string& record) const { Write(kTree, record); }

void AttemptFolder::RecordReport(const v1::Report& report) const { Write(kReport, report.SerializeAsString()); }

std::optional<v1::Assignment> AttemptFolder::assignment() const { return Parsed<v1::Assignment>(Read(kAssignment)); }

std::string AttemptFolder::tree_record() const { return Read(kTree).value_or(""); }

std::optional<v1::Report> AttemptFolder::report() const { return Parsed<v1::Report>(Read(kReport)); }

bool AttemptFolder::Reset(fs::perms permissions) const {
  return Cleaner(directory_, S_IFDIR | static_cast<mode_t>(permissions)).Clean();
}

}  // namespace harrow::agent
