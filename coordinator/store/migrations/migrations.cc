#include "coordinator/store/migrations/migrations.h"

#include <absl/time/clock.h>
#include <fcntl.h>

#include <array>

#include "common/base/error.h"
#include "coordinator/store/migrations/010_schedule_files.h"
#include "coordinator/store/migrations/restore.h"

namespace harrow::store {
namespace {

// Migration N takes the schema from version N-1 to N. Once released, a migration never changes.
constexpr std::array kMigrations = {
#include "migrations.inc"  // The SQL files in this folder, in order, as string literals.
};

}  // namespace

Database OpenForWriting(const fs::path& path) {
  // It holds secrets. SQLite gives its side files the same mode.
  File::Open(path, O_RDWR | O_CREAT, 0600);
  Database db(path, Database::Access::kWrite);
  const size_t version = db.Find<size_t>("PRAGMA user_version").value_or(0);
  if (version > kMigrations.size()) {
    throw FailedPrecondition(
        "{} has schema version {}, and this coordinator knows up to {}; run the newer Harrow that wrote it",
        path.string(), version, kMigrations.size());
  }
  db.RunScript("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON");
  // A savepoint's journal would spill into a temporary file, and a large batch out of the default cache of 2 MiB.
  db.RunScript("PRAGMA temp_store = MEMORY; PRAGMA cache_size = -65536");
  for (size_t next = version + 1; next <= kMigrations.size(); ++next) {
    db.RunScript(fmt::format("BEGIN; {}", kMigrations.at(next - 1)));
    if (next == 10) ConvertScheduleFilesToUtf8(db);
    db.RunScript(fmt::format("PRAGMA user_version = {}; COMMIT", next));
  }
  ResumeIfBackup(db, absl::Now());
  return db;
}

bool IsOutdated(Database& db) {
  const size_t version = db.Find<size_t>("PRAGMA user_version").value_or(0);
  return version > 0 && version < kMigrations.size();
}

}  // namespace harrow::store
