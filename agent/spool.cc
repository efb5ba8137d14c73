#include "agent/spool.h"

#include <absl/strings/numbers.h>
#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>

#include "common/digest.h"

namespace harrow::agent {
namespace {

constexpr const char* kAssignment = "assignment";
constexpr const char* kTree = "tree";
constexpr const char* kReport = "report";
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

// Whether the next attempt could not tell this part of the folder from a new one.
bool IsAsNew(const SpoolEntry& entry, const fs::path& path, fs::perms folder_permissions) {
  struct stat status = {};
  if (lstat(path.c_str(), &status) != 0) return false;
  if (path == entry.work() || path == entry.inputs() || path == entry.environment()) {
    return status.st_mode == (S_IFDIR | static_cast<mode_t>(folder_permissions)) && fs::is_empty(path);
  }
  if (status.st_mode != (S_IFREG | 0600) || status.st_nlink != 1) return false;
  const std::string name = path.filename();
  const bool is_record = name == kAssignment || name == kTree || name == kReport;
  return is_record ? status.st_size <= kMaxSpareRecordBytes : path == entry.log() && status.st_size == 0;
}

}  // namespace

void SpoolEntry::Write(const char* record, std::string_view content) const {
  File::Open(directory_ / record, O_WRONLY | O_CREAT, 0600).Write(HeaderOf(id(), content).append(content));
}

std::optional<std::string> SpoolEntry::Read(const char* record) const {
  const std::string bytes = ReadFileIfExists(directory_ / record).value_or("");
  const std::string header = bytes.substr(0, bytes.find('\n') + 1);
  size_t size = 0;
  if (!absl::SimpleAtoi(header.substr(header.rfind(' ') + 1), &size)) return std::nullopt;
  std::string content = bytes.substr(header.size(), size);
  return header == HeaderOf(id(), content) ? std::optional(std::move(content)) : std::nullopt;
}

void SpoolEntry::RecordStart(v1::Assignment assignment) const {
  assignment.clear_secrets();
  fs::create_directories(work());
  Write(kAssignment, assignment.SerializeAsString());
}

void SpoolEntry::RecordTree(const std::string& record) const { Write(kTree, record); }

void SpoolEntry::RecordReport(const v1::Report& report) const { Write(kReport, report.SerializeAsString()); }

std::optional<v1::Assignment> SpoolEntry::assignment() const { return Parsed<v1::Assignment>(Read(kAssignment)); }

std::string SpoolEntry::tree_record() const { return Read(kTree).value_or(""); }

std::optional<v1::Report> SpoolEntry::report() const { return Parsed<v1::Report>(Read(kReport)); }

Spool::Spool(const fs::path& data) : directory_(data / "attempts"), spare_directory_(data / "spares") {
  RemoveTree(spare_directory_);
  fs::create_directories(directory_);
  // Without it, nothing is recycled.
  std::error_code disk_is_full;
  fs::create_directory(spare_directory_, disk_is_full);
  folder_permissions_ = fs::status(spare_directory_, disk_is_full).permissions();
}

std::vector<SpoolEntry> Spool::Entries() const {
  std::vector<SpoolEntry> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory_)) {
    if (entry.is_directory()) entries.emplace_back(entry.path());
  }
  return entries;
}

void Spool::Furnish(const SpoolEntry& entry) {
  std::unique_lock lock(mutex_);
  if (spares_.empty()) return;
  const fs::path spare = std::move(spares_.back());
  spares_.pop_back();
  lock.unlock();
  std::error_code made_anew_then;
  fs::rename(spare, entry.directory(), made_anew_then);
}

void Spool::Recycle(const SpoolEntry& entry) try {
  fs::path spare = spare_directory_ / entry.id();
  // First, so that a crash leaves no half of an entry.
  fs::rename(entry.directory(), spare);
  bool is_clean = fs::status(spare).permissions() == folder_permissions_;
  for (const fs::directory_entry& part : fs::directory_iterator(spare)) {
    is_clean = is_clean && (IsAsNew(SpoolEntry(spare), part.path(), folder_permissions_) || RemoveTree(part.path()));
  }
  if (!is_clean) {
    RemoveTree(spare);
    return;
  }
  const std::lock_guard lock(mutex_);
  spares_.push_back(std::move(spare));
} catch (const fs::filesystem_error&) {
  RemoveTree(entry.directory());
  RemoveTree(spare_directory_ / entry.id());
}

}  // namespace harrow::agent
