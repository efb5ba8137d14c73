#include "coordinator/store/migrations/010_schedule_files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>

#include <algorithm>

#include "common/base/encoding.h"
#include "harrow/v1/admin.pb.h"

namespace harrow::store {
namespace {

// Harrow 0.1.0 took a file for Windows-1252 if it had invalid bytes and no multibyte character.
std::string AsSchema9ReadIt(const std::string& bytes) {
  const Decoded unicode = FromUnicode(bytes);
  const bool is_otherwise_ascii =
      std::ranges::all_of(absl::StrReplaceAll(FromUtf8(bytes).text, {{"\uFFFD", ""}}), absl::ascii_isascii);
  return !unicode.IsFaultless() && is_otherwise_ascii ? FromEncoding(bytes, "WINDOWS-1252", 1).text : unicode.text;
}

}  // namespace

void ConvertScheduleFilesToUtf8(Database& db) {
  for (v1::SetScheduleRequest& request : db.Column<v1::SetScheduleRequest>("SELECT request FROM schedules")) {
    for (auto& [path, bytes] : *request.mutable_job()->mutable_files()) {
      // A NUL could stand in a comment.
      bytes = absl::StrReplaceAll(AsSchema9ReadIt(bytes), {{std::string(1, '\0'), "\uFFFD"}});
    }
    db.Execute("UPDATE schedules SET request = ? WHERE name = ?", request, request.name());
  }
}

}  // namespace harrow::store
