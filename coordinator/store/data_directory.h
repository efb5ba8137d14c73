#pragma once

#include <mutex>
#include <optional>
#include <vector>

#include "coordinator/store/files/blobs.h"
#include "coordinator/store/files/logs.h"
#include "coordinator/store/files/reserve.h"
#include "coordinator/store/sql/database.h"

namespace harrow::store {

inline constexpr const char* kDatabaseFile = "harrow.db";
inline constexpr const char* kAuthorityFile = "authority.pem";
// The authority without its key, for browsers and Prometheus.
inline constexpr const char* kCertificateFile = "authority.crt";
inline constexpr const char* kAdminTokenFile = "admin.token";
inline constexpr const char* kBackupFolder = "backups";

// All that the coordinator stores: the database, the logs and the blobs. Any thread may call.
class DataDirectory {
 public:
  DataDirectory(const fs::path& path, std::optional<uint64_t> reserve_bytes);

  // Runs `query(Database&)` on this thread, on a read-only snapshot.
  template <typename Query>
  auto Read(const Query& query) {
    // If the query throws, the connection closes, and its transaction with it.
    Database reader = BeginRead();
    if constexpr (std::is_void_v<decltype(query(reader))>) {
      query(reader);
      EndRead(std::move(reader));
    } else {
      auto answer = query(reader);
      EndRead(std::move(reader));
      return answer;
    }
  }

  // Only for the engine's thread.
  Database& writer() { return writer_; }

  const fs::path& path() const { return path_; }
  const Reserve& reserve() const { return reserve_; }
  const Logs& logs() const { return logs_; }
  const Blobs& blobs() const { return blobs_; }

 private:
  Database BeginRead();
  void EndRead(Database reader);

  fs::path path_;
  Reserve reserve_;
  // Before those below, so that a database that is refused leaves the directory untouched.
  Database writer_;
  Logs logs_;
  Blobs blobs_;

  std::mutex mutex_;
  std::vector<Database> idle_readers_;  // Guarded by mutex_.
};

}  // namespace harrow::store
