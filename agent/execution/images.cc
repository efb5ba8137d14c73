#include "agent/execution/images.h"

#include <optional>

#include "common/base/error.h"
#include "common/base/log.h"
#include "common/base/text.h"

namespace harrow::agent {
namespace {

constexpr absl::Duration kPullTimeout = absl::Hours(2);
constexpr size_t kMaxResolved = 1000;

// Without its tag or digest.
std::string_view RepositoryOf(std::string_view image) {
  return image.substr(0, image.find_first_of(":@", image.rfind('/') + 1));
}

// REPOSITORY@DIGEST. Empty for an image that was built on this host, and nothing if the host lacks it.
std::optional<std::string> ReferenceOf(const ContainerEngine& engine, const std::string& image, const StopFlag& stop) {
  const ToolReply reply = engine.Call(
      {"image", "inspect", "--format={{range .RepoDigests}}{{println .}}{{end}}", image}, kEngineTimeout, &stop);
  if (!reply.succeeded) return std::nullopt;
  // One image can have several names, and an engine may add or drop the default registry.
  const std::string wanted = fmt::format("/{}", RepositoryOf(image));
  for (const std::string_view reference : Split(reply.output, '\n')) {
    const std::string found = fmt::format("/{}", RepositoryOf(reference));
    if (!reference.starts_with("localhost/") && (found.ends_with(wanted) || wanted.ends_with(found))) {
      return std::string(reference);
    }
  }
  return "";
}

void Pull(const ContainerEngine& engine, const std::string& image, const StopFlag& stop) {
  const ToolReply pull = engine.Call({"pull", "--quiet", image}, kPullTimeout, &stop);
  if (!pull.succeeded) throw Unavailable("cannot get the image {}: {}", image, pull.account);
}

// The same, after a look at its registry. A stranger's image of the same name must not replace one that was built here.
std::string LatestReferenceOf(const ContainerEngine& engine, const std::string& image, const StopFlag& stop) {
  const std::optional<std::string> present = ReferenceOf(engine, image, stop);
  if (present == "") return "";
  try {
    Pull(engine, image, stop);
  } catch (const Unavailable& failure) {
    if (!present || stop.IsRaised()) throw;
    log::Warning("{}; going on with the one that the host has", failure.what());
    // Other hosts could not pull its digest either.
    return "";
  }
  return ReferenceOf(engine, image, stop).value_or("");
}

}  // namespace

std::string Images::Fetch(const ContainerEngine& engine, const v1::Assignment& assignment, const StopFlag& stop) {
  CheckImageName(assignment.image());
  std::string image = Resolve(engine, assignment, stop);
  CheckImageName(image);
  if (!ReferenceOf(engine, image, stop)) Pull(engine, image, stop);
  return image;
}

std::string Images::Resolve(const ContainerEngine& engine, const v1::Assignment& assignment, const StopFlag& stop) {
  const std::string& image = assignment.image();
  if (image.find('@') != std::string::npos) return image;
  const std::pair key(assignment.job_id(), image);
  if (const std::lock_guard lock(mutex_); resolved_.contains(key)) return resolved_.at(key);
  const std::string pinned = pin_(assignment, LatestReferenceOf(engine, image, stop), stop);
  const std::lock_guard lock(mutex_);
  if (resolved_.size() >= kMaxResolved) resolved_.erase(resolved_.begin());
  return resolved_[key] = pinned.empty() ? image : pinned;
}

}  // namespace harrow::agent
