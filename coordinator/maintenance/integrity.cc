#include "coordinator/maintenance/integrity.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "coordinator/store/data_directory.h"
#include "coordinator/store/integrity.h"
#include "coordinator/store/retention.h"

namespace harrow::maintenance {
namespace {

constexpr int kMaxProblems = 1000;

void AddProblem(v1::CheckIntegrityResponse& findings, const fs::path& file, std::string_view problem) {
  if (findings.problems_size() == kMaxProblems) return;
  findings.add_problems(ValidUtf8(fmt::format("{}: {}", file.string(), problem)));
}

void CheckRecords(const Chores& chores, v1::CheckIntegrityResponse& findings) {
  const fs::path path = chores.data.path() / store::kDatabaseFile;
  std::function<bool()> is_stopping = [&] { return chores.is_stopping(); };
  try {
    // A connection of its own, since one that has been used would answer from its cache.
    store::Database db(path, store::Database::Access::kRead);
    db.InterruptWhen(is_stopping);
    db.Execute("BEGIN");
    findings.set_jobs(store::CountJobs(db));
    for (const std::string& damage : store::DamageIn(db, kMaxProblems)) AddProblem(findings, path, damage);
    for (const std::string& digest : store::NeededBlobs(db)) {
      if (!chores.data.blobs().Has(digest)) {
        AddProblem(findings, chores.data.blobs().PathOf(digest), "the blob is missing");
      }
    }
  } catch (const std::runtime_error& failure) {
    chores.GiveWayToShutdown();
    const std::string_view reason = failure.what();
    const std::string prefix = path.string() + ": ";
    AddProblem(findings, path, reason.substr(reason.starts_with(prefix) ? prefix.size() : 0));
  }
}

void CheckBlobs(const Chores& chores, v1::CheckIntegrityResponse& findings) {
  for (const fs::path& file : chores.data.blobs().Files()) {
    chores.GiveWayToShutdown();
    const std::string digest = file.filename();
    if (!IsHex(digest, kDigestDigits)) continue;
    findings.set_blobs(findings.blobs() + 1);
    try {
      if (DigestOfFile(file) != digest) AddProblem(findings, file, "the blob does not match its digest");
    } catch (const std::system_error& failure) {
      AddProblem(findings, file, failure.code().message());
    }
  }
}

}  // namespace

v1::CheckIntegrityResponse CheckIntegrity(Chores& chores) {
  const auto turn = chores.TakeTurn();
  v1::CheckIntegrityResponse findings;
  CheckRecords(chores, findings);
  CheckBlobs(chores, findings);
  return findings;
}

}  // namespace harrow::maintenance
