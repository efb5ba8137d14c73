#pragma once

#include <absl/functional/function_ref.h>
#include <absl/time/time.h>
#include <google/protobuf/message_lite.h>

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <unordered_map>

#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/names.h"
#include "common/model/words.h"

struct sqlite3;
struct sqlite3_stmt;

namespace harrow::store {

// The database cannot be used: its disk is full or failing, or it is locked or corrupt. That is never the caller's
// fault, so it is no Error. A value that SQLite refuses is a plain std::runtime_error.
class DatabaseError : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

// The rows of one statement. Enums are stored as their words, times as milliseconds since 1970, Names and Values as
// JSON, and messages as blobs. Columns are read in order; NULL reads as an empty value unless an optional is asked for.
class Rows {
 public:
  explicit Rows(sqlite3_stmt* statement) : statement_(statement) {}

  bool Next();

  template <typename T>
  T Read() {
    T value{};
    Take(value);
    return value;
  }

  template <typename... T>
  void ReadInto(T&... values) {
    (Take(values), ...);
  }

  void Bind(std::nullopt_t null);
  void Bind(double value);
  void Bind(std::string_view text);
  void Bind(absl::Time time);
  void Bind(const Names& names);
  void Bind(const Values& values);
  void Bind(const google::protobuf::MessageLite& message);
  template <std::integral T>
  void Bind(T value) {
    BindInteger(static_cast<int64_t>(value));
  }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  void Bind(Enum value) {
    Bind(Word(value));
  }
  template <typename T>
  void Bind(const std::optional<T>& value) {
    value ? Bind(*value) : Bind(std::nullopt);
  }

 private:
  struct Reset {
    void operator()(sqlite3_stmt* statement) const;
  };

  void BindInteger(int64_t value);
  void CheckBound(int code) const;
  int64_t TakeInteger();
  bool SkipIfNull();
  void Take(double& value);
  void Take(std::string& text);
  // Valid until the next row.
  void Take(std::string_view& text);
  void Take(absl::Time& time);
  void Take(Names& names);
  void Take(Values& values);
  void Take(google::protobuf::MessageLite& message);
  template <std::integral T>
  void Take(T& value) {
    value = static_cast<T>(TakeInteger());
  }
  template <typename Enum>
    requires std::is_enum_v<Enum>
  void Take(Enum& value) {
    value = ParseWord<Enum>(Read<std::string_view>());
  }
  template <typename T>
  void Take(std::optional<T>& value) {
    value = SkipIfNull() ? std::nullopt : std::optional(Read<T>());
  }

  std::unique_ptr<sqlite3_stmt, Reset> statement_;
  int parameter_ = 0;
  int column_ = 0;
};

// One connection, for one thread at a time. Statements are prepared once, so one statement's Rows must be gone before
// the same statement runs again.
//
// SQLite up to 3.51.2 can corrupt a WAL database when two connections write or checkpoint at once. So there is one
// writer, and every other connection is read-only.
class Database {
 public:
  enum class Access : std::uint8_t { kWrite, kRead };

  Database(const fs::path& path, Access access);

  template <typename... Args>
  Rows Query(const std::string& sql, const Args&... args) {
    Rows rows(Prepare(sql));
    (rows.Bind(args), ...);
    return rows;
  }

  // The first column of the first row, if there is a row.
  template <typename T, typename... Args>
  std::optional<T> Find(const std::string& sql, const Args&... args) {
    Rows rows = Query(sql, args...);
    return rows.Next() ? std::optional(rows.Read<T>()) : std::nullopt;
  }

  // The first column of every row.
  template <typename T, typename... Args>
  std::vector<T> Column(const std::string& sql, const Args&... args) {
    std::vector<T> values;
    for (Rows rows = Query(sql, args...); rows.Next();) values.push_back(rows.Read<T>());
    return values;
  }

  // Returns how many rows changed.
  template <typename... Args>
  int64_t Execute(const std::string& sql, const Args&... args) {
    Query(sql, args...).Next();
    return Changes();
  }

  // Returns the new row's id.
  template <typename... Args>
  int64_t Insert(const std::string& sql, const Args&... args) {
    Execute(sql, args...);
    return LastRowId();
  }

  // Within a transaction. If `work` throws anything but a DatabaseError, this undoes what it wrote and returns why.
  std::optional<Error> Try(absl::FunctionRef<void()> work);

  void RunScript(const std::string& sql);
  bool InTransaction() const;
  // Whether the open transaction has anything to commit.
  bool HasWritten() const;

  // Writes what the open transaction sees to a new file. `before_step` may throw, to give up.
  void CopyTo(const fs::path& path, const std::function<void()>& before_step);

  // Rewrites the file and empties its log, so that nothing deleted stays in either. Outside a transaction.
  void Compact();
  // From now on a statement fails soon after this returns true. It must outlive the connection.
  void InterruptWhen(std::function<bool()>& is_unwanted);

 private:
  struct Close {
    void operator()(sqlite3* connection) const;
    void operator()(sqlite3_stmt* statement) const;
  };

  sqlite3_stmt* Prepare(const std::string& sql);
  int64_t Changes() const;
  int64_t LastRowId() const;

  std::unique_ptr<sqlite3, Close> connection_;
  std::unordered_map<std::string, std::unique_ptr<sqlite3_stmt, Close>> statements_;
};

}  // namespace harrow::store
