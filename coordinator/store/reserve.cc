#include "coordinator/store/reserve.h"

#include <sys/statvfs.h>

#include <algorithm>

#include "common/error.h"

namespace harrow::store {
namespace {

constexpr uint64_t kDefaultReserveBytes = uint64_t{512} << 20;
constexpr uint64_t kReservedInodes = 100;

std::string Mebibytes(uint64_t bytes) { return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20)); }

}  // namespace

Reserve::Reserve(fs::path directory, std::optional<uint64_t> bytes)
    : directory_(std::move(directory)),
      capacity_(fs::space(directory_).capacity),
      bytes_(bytes.value_or(std::min(kDefaultReserveBytes, capacity_ / 20))) {}

std::optional<std::string> Reserve::Shortage(uint64_t incoming) const {
  struct statvfs disk = {};
  if (statvfs(directory_.c_str(), &disk) != 0) ThrowErrno("measure", directory_);
  // Some file systems count neither blocks nor inodes.
  if (disk.f_files > 0 && disk.f_favail < kReservedInodes) {
    return fmt::format("the coordinator's disk is nearly full: it has {} free inodes", disk.f_favail);
  }
  const uint64_t free = disk.f_bavail * disk.f_frsize;
  if (disk.f_blocks == 0 || (free > bytes_ && free - bytes_ >= incoming)) return std::nullopt;
  return fmt::format("the coordinator's disk is nearly full: {} are free{}, and it keeps a reserve of {}",
                     Mebibytes(free), free > bytes_ ? ", this takes " + Mebibytes(incoming) : "", Mebibytes(bytes_));
}

void Reserve::CheckRoomFor(uint64_t incoming) const {
  const std::optional<std::string> shortage = Shortage(incoming);
  if (!shortage) return;
  if (incoming > capacity_) {
    throw FailedPrecondition("{} is more than the coordinator's whole disk holds", Mebibytes(incoming));
  }
  throw Error(absl::StatusCode::kResourceExhausted,
              *shortage + "; free some space there, or shorten its --keep-logs and --keep-artifacts");
}

}  // namespace harrow::store
