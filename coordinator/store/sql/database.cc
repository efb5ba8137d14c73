#include "coordinator/store/sql/database.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>
#include <sqlite3.h>

#include "coordinator/store/sql/json.h"

namespace harrow::store {
namespace {

[[noreturn]] void ThrowDatabaseError(sqlite3* connection) {
  const char* file = sqlite3_db_filename(connection, "main");
  const int code = sqlite3_errcode(connection);
  if (code == SQLITE_CONSTRAINT || code == SQLITE_TOOBIG || code == SQLITE_MISMATCH || code == SQLITE_ERROR) {
    throw std::runtime_error(sqlite3_errmsg(connection));
  }
  throw DatabaseError(fmt::format("{}: {}{}", file == nullptr ? "SQLite" : file, sqlite3_errmsg(connection),
                                  code == SQLITE_CORRUPT || code == SQLITE_NOTADB ? "; restore a backup" : ""));
}

}  // namespace

void Rows::Reset::operator()(sqlite3_stmt* statement) const {
  sqlite3_reset(statement);
  sqlite3_clear_bindings(statement);
}

bool Rows::Next() {
  column_ = 0;
  const int code = sqlite3_step(statement_.get());
  if (code != SQLITE_ROW && code != SQLITE_DONE) ThrowDatabaseError(sqlite3_db_handle(statement_.get()));
  return code == SQLITE_ROW;
}

void Rows::CheckBound(int code) const {
  if (code != SQLITE_OK) ThrowDatabaseError(sqlite3_db_handle(statement_.get()));
}

void Rows::Bind(std::nullopt_t /*null*/) { CheckBound(sqlite3_bind_null(statement_.get(), ++parameter_)); }

void Rows::BindInteger(int64_t value) { CheckBound(sqlite3_bind_int64(statement_.get(), ++parameter_, value)); }

void Rows::Bind(double value) { CheckBound(sqlite3_bind_double(statement_.get(), ++parameter_, value)); }

void Rows::Bind(std::string_view text) {
  // A null pointer would bind NULL.
  const char* data = text.empty() ? "" : text.data();
  CheckBound(sqlite3_bind_text64(statement_.get(), ++parameter_, data, text.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Rows::Bind(absl::Time time) { BindInteger(absl::ToUnixMillis(time)); }

void Rows::Bind(const Names& names) { Bind(ToJson(names)); }

void Rows::Bind(const Values& values) { Bind(ToJson(values)); }

void Rows::Bind(const google::protobuf::MessageLite& message) {
  const std::string bytes = message.SerializeAsString();
  CheckBound(sqlite3_bind_blob64(statement_.get(), ++parameter_, bytes.data(), bytes.size(), SQLITE_TRANSIENT));
}

bool Rows::SkipIfNull() {
  if (sqlite3_column_type(statement_.get(), column_) != SQLITE_NULL) return false;
  ++column_;
  return true;
}

int64_t Rows::TakeInteger() { return sqlite3_column_int64(statement_.get(), column_++); }

void Rows::Take(double& value) { value = sqlite3_column_double(statement_.get(), column_++); }

void Rows::Take(std::string& text) { text = Read<std::string_view>(); }

void Rows::Take(std::string_view& text) {
  const auto* data = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column_));
  const int size = sqlite3_column_bytes(statement_.get(), column_++);
  text = data == nullptr ? std::string_view() : std::string_view(data, size);
}

void Rows::Take(absl::Time& time) { time = absl::FromUnixMillis(TakeInteger()); }

void Rows::Take(Names& names) { names = NamesFromJson(Read<std::string>()); }

void Rows::Take(Values& values) { values = ValuesFromJson(Read<std::string>()); }

void Rows::Take(google::protobuf::MessageLite& message) {
  if (!message.ParseFromString(Read<std::string>())) {
    throw std::runtime_error("a stored " + message.GetTypeName() + " is damaged");
  }
}

void Database::Close::operator()(sqlite3* connection) const { sqlite3_close(connection); }

void Database::Close::operator()(sqlite3_stmt* statement) const { sqlite3_finalize(statement); }

Database::Database(const fs::path& path, Access access) {
  // Counting its memory takes a global lock for each allocation.
  [[maybe_unused]] static const int kConfigured = sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
  const int flags = access == Access::kWrite ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* connection = nullptr;
  const int code = sqlite3_open_v2(path.c_str(), &connection, flags | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  if (code != SQLITE_OK) throw DatabaseError(fmt::format("cannot open {}: {}", path.string(), sqlite3_errstr(code)));
  sqlite3_busy_timeout(connection, 10'000);
}

sqlite3_stmt* Database::Prepare(const std::string& sql) {
  auto& statement = statements_[sql];
  if (!statement) {
    sqlite3_stmt* prepared = nullptr;
    if (sqlite3_prepare_v3(connection_.get(), sql.c_str(), -1, SQLITE_PREPARE_PERSISTENT, &prepared, nullptr) !=
        SQLITE_OK) {
      ThrowDatabaseError(connection_.get());
    }
    statement.reset(prepared);
  }
  return statement.get();
}

std::optional<Error> Database::Try(absl::FunctionRef<void()> work) {
  std::optional<Error> failure;
  Execute("SAVEPOINT try");
  try {
    work();
  } catch (const DatabaseError&) {
    throw;
  } catch (const Error& error) {
    failure = error;
  } catch (const std::exception& surprise) {
    failure = Error(absl::StatusCode::kInternal, fmt::format("the coordinator failed: {}", surprise.what()));
  }
  if (failure) Execute("ROLLBACK TO try");
  Execute("RELEASE try");
  return failure;
}

void Database::RunScript(const std::string& sql) {
  if (sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr) != SQLITE_OK) {
    ThrowDatabaseError(connection_.get());
  }
}

bool Database::InTransaction() const { return sqlite3_get_autocommit(connection_.get()) == 0; }

bool Database::HasWritten() const { return sqlite3_txn_state(connection_.get(), "main") == SQLITE_TXN_WRITE; }

void Database::CopyTo(const fs::path& path, const std::function<void()>& before_step) {
  constexpr int kPagesPerStep = 256;
  Database copy(path, Access::kWrite);
  // A copy that is cut short is thrown away, and the caller syncs one that is not.
  copy.RunScript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF");
  const std::unique_ptr<sqlite3_backup, decltype(&sqlite3_backup_finish)> backup(
      sqlite3_backup_init(copy.connection_.get(), "main", connection_.get(), "main"), sqlite3_backup_finish);
  if (!backup) ThrowDatabaseError(copy.connection_.get());
  int code = SQLITE_OK;
  while (code == SQLITE_OK) {
    before_step();
    code = sqlite3_backup_step(backup.get(), kPagesPerStep);
  }
  if (code != SQLITE_DONE) throw DatabaseError(fmt::format("cannot copy the database: {}", sqlite3_errstr(code)));
}

void Database::Compact() {
  // The copy may be larger than memory.
  RunScript("PRAGMA temp_store = FILE");
  const absl::Cleanup back_to_memory = [&] {
    sqlite3_exec(connection_.get(), "PRAGMA temp_store = MEMORY", nullptr, nullptr, nullptr);
  };
  RunScript("VACUUM");
  if (Find<bool>("PRAGMA wal_checkpoint(TRUNCATE)") != false) {
    throw DatabaseError("a long query is still reading its log");
  }
}

void Database::InterruptWhen(std::function<bool()>& is_unwanted) {
  constexpr int kInstructionsBetweenChecks = 10'000;
  const auto ask = [](void* question) { return (*static_cast<std::function<bool()>*>(question))() ? 1 : 0; };
  sqlite3_progress_handler(connection_.get(), kInstructionsBetweenChecks, ask, &is_unwanted);
}

int64_t Database::Changes() const { return sqlite3_changes64(connection_.get()); }

int64_t Database::LastRowId() const { return sqlite3_last_insert_rowid(connection_.get()); }

}  // namespace harrow::store
