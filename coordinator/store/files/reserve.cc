#include "coordinator/store/files/reserve.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include <algorithm>

#include "common/base/error.h"
#include "common/base/sizes.h"

namespace harrow::store {
namespace {

constexpr uint64_t kDefaultReserveBytes = uint64_t{512} << 20;
constexpr uint64_t kReservedInodes = 100;
constexpr uint64_t kMaxBallastBytes = uint64_t{8} << 20;
constexpr const char* kBallastFile = "ballast";

}  // namespace

Reserve::Reserve(fs::path directory, std::optional<uint64_t> bytes)
    : directory_(std::move(directory)),
      capacity_(fs::space(directory_).capacity),
      bytes_(bytes.value_or(std::min(kDefaultReserveBytes, capacity_ / 20))) {}

void Reserve::LayBallast() const {
  const File ballast = File::Open(directory_ / kBallastFile, O_WRONLY | O_CREAT, 0600);
  const uint64_t bytes = std::min(kMaxBallastBytes, capacity_ / 32);
  if (ballast.Size() < bytes) posix_fallocate(ballast.descriptor(), 0, static_cast<off_t>(bytes));
}

void Reserve::DropBallastIfFull(const fs::path& directory) {
  if (fs::space(directory).available < kMaxBallastBytes) fs::remove(directory / kBallastFile);
}

std::optional<std::string> Reserve::ShortageFor(uint64_t incoming, uint64_t kept) const {
  struct statvfs disk = {};
  if (statvfs(directory_.c_str(), &disk) != 0) ThrowErrno("measure", directory_);
  // Some file systems count neither blocks nor inodes.
  if (disk.f_files > 0 && disk.f_favail < kReservedInodes) {
    return fmt::format("the coordinator's disk is nearly full: it has {} free inodes", disk.f_favail);
  }
  const uint64_t free = disk.f_bavail * disk.f_frsize;
  if (disk.f_blocks == 0 || (free > kept && free - kept >= incoming)) return std::nullopt;
  return fmt::format("the coordinator's disk is nearly full: {} is free{}, and it keeps a reserve of {}",
                     HumanSize(free), free > bytes_ ? ", this takes " + HumanSize(incoming) : "", HumanSize(bytes_));
}

void Reserve::Check(uint64_t incoming, uint64_t kept) const {
  const std::optional<std::string> shortage = ShortageFor(incoming, kept);
  if (!shortage) return;
  if (incoming > capacity_) {
    throw FailedPrecondition("{} is more than the coordinator's whole disk holds", HumanSize(incoming));
  }
  throw Error(absl::StatusCode::kResourceExhausted,
              *shortage + "; free some space there, or shorten its --keep-logs and --keep-artifacts");
}

}  // namespace harrow::store
