#include "agent/spool.h"

#include <fcntl.h>

namespace harrow::agent {
namespace {

void WriteRecord(const fs::path& path, std::string_view content) {
  File::Open(path, O_WRONLY | O_CREAT | O_TRUNC, 0600).Write(content);
}

template <typename Message>
std::optional<Message> ReadRecord(const fs::path& path, const AttemptId& id) {
  Message message;
  const bool is_sound = message.ParseFromString(ReadFileIfExists(path).value_or("")) && message.attempt_id() == id;
  return is_sound ? std::optional(std::move(message)) : std::nullopt;
}

}  // namespace

void SpoolEntry::RecordStart(v1::Assignment assignment) const {
  assignment.clear_secrets();
  fs::create_directories(work());
  WriteRecord(directory_ / "assignment", assignment.SerializeAsString());
}

void SpoolEntry::RecordTree(const std::string& record) const { WriteRecord(directory_ / "tree", record); }

void SpoolEntry::RecordReport(const v1::Report& report) const {
  ReplaceFile(directory_ / "report", report.SerializeAsString(), Survives::kProcessCrash);
}

std::optional<v1::Assignment> SpoolEntry::assignment() const {
  return ReadRecord<v1::Assignment>(directory_ / "assignment", id());
}

std::string SpoolEntry::tree_record() const { return ReadFileIfExists(directory_ / "tree").value_or(""); }

std::optional<v1::Report> SpoolEntry::report() const { return ReadRecord<v1::Report>(directory_ / "report", id()); }

std::vector<SpoolEntry> OpenSpool(const fs::path& directory) {
  fs::create_directories(directory);
  std::vector<SpoolEntry> entries;
  for (const fs::directory_entry& entry : fs::directory_iterator(directory)) {
    if (entry.is_directory()) entries.emplace_back(entry.path());
  }
  return entries;
}

}  // namespace harrow::agent
