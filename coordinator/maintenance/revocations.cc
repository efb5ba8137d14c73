#include "coordinator/maintenance/revocations.h"

#include <absl/strings/str_join.h>

#include <mutex>
#include <set>
#include <string>
#include <system_error>

#include "common/base/digest.h"
#include "common/base/log.h"
#include "common/base/text.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/maintenance/backup_folder.h"
#include "coordinator/store/access/tokens.h"

namespace harrow::maintenance {
namespace {

template <typename Visit>
void ForEachRevocationFile(const Chores& chores, const Visit& visit) {
  std::set<fs::path> folders = KnownBackups(chores);
  folders.insert(chores.data.path());
  for (const fs::path& folder : folders) {
    try {
      visit(folder / "revoked");
    } catch (const std::system_error& failure) {
      log::Warning("a restore could bring back a revoked token: {}", failure.what());
    }
  }
}

}  // namespace

void RecordRevocations(const Chores& chores) {
  // So that no older list is written over a newer one.
  static std::mutex recording;
  const std::lock_guard lock(recording);
  const Names hashes = chores.data.Read(store::RevokedHashes);
  if (hashes.empty()) return;
  const std::string text = absl::StrJoin(hashes, "\n") + '\n';
  ForEachRevocationFile(chores, [&](const fs::path& file) {
    if (ReadFileIfExists(file) != text) ReplaceFile(file, text);
  });
}

void ApplyRevocations(const Chores& chores) {
  std::set<std::string> hashes;
  ForEachRevocationFile(chores, [&](const fs::path& file) {
    const std::string text = ReadFileIfExists(file).value_or("");
    for (const std::string_view line : Split(text, '\n')) {
      if (IsHex(line, kDigestDigits)) hashes.emplace(line);
    }
  });
  chores.engine.Write([&](engine::Transaction& tx) { store::RevokeHashes(tx.db, {hashes.begin(), hashes.end()}); });
  RecordRevocations(chores);
}

}  // namespace harrow::maintenance
