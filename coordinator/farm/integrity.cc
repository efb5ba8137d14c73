#include "coordinator/farm/integrity.h"

#include "common/base/digest.h"
#include "common/base/text.h"
#include "coordinator/farm/upkeep.h"
#include "coordinator/store/blobs.h"
#include "coordinator/store/integrity.h"
#include "coordinator/store/retention.h"

namespace harrow::farm {
namespace {

constexpr int kMaxProblems = 1000;

void AddProblem(v1::CheckIntegrityResponse& findings, const fs::path& file, std::string_view problem) {
  if (findings.problems_size() == kMaxProblems) return;
  findings.add_problems(ValidUtf8(fmt::format("{}: {}", file.string(), problem)));
}

void CheckRecords(const Upkeep& upkeep, const store::Blobs& blobs, v1::CheckIntegrityResponse& findings) {
  const fs::path path = upkeep.data() / kDatabaseFile;
  std::function<bool()> is_stopping = [&] { return upkeep.is_stopping(); };
  try {
    // A connection of its own, since one that has been used would answer from its cache.
    store::Database db(path, store::Database::Access::kRead);
    db.InterruptWhen(is_stopping);
    db.Execute("BEGIN");
    findings.set_jobs(store::CountJobs(db));
    for (const std::string& damage : store::DamageIn(db, kMaxProblems)) AddProblem(findings, path, damage);
    for (const std::string& digest : store::NeededBlobs(db)) {
      if (!blobs.Has(digest)) AddProblem(findings, blobs.PathOf(digest), "the blob is missing");
    }
  } catch (const std::runtime_error& failure) {
    upkeep.GiveWayToShutdown();
    const std::string_view reason = failure.what();
    const std::string prefix = path.string() + ": ";
    AddProblem(findings, path, reason.substr(reason.starts_with(prefix) ? prefix.size() : 0));
  }
}

void CheckBlobs(const Upkeep& upkeep, const store::Blobs& blobs, v1::CheckIntegrityResponse& findings) {
  for (const fs::path& file : blobs.Files()) {
    upkeep.GiveWayToShutdown();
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

v1::CheckIntegrityResponse CheckIntegrity(const Call& call, const v1::CheckIntegrityRequest& /*request*/) {
  const auto turn = call.farm.upkeep().TakeTurn();
  v1::CheckIntegrityResponse findings;
  CheckRecords(call.farm.upkeep(), call.farm.blobs(), findings);
  CheckBlobs(call.farm.upkeep(), call.farm.blobs(), findings);
  return findings;
}

}  // namespace harrow::farm
