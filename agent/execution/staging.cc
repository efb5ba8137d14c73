#include "agent/execution/staging.h"

#include "common/base/error.h"
#include "common/base/paths.h"
#include "common/base/text.h"

namespace harrow::agent {

fs::path Staging::FetchSuite() {
  const auto mend = [&](const fs::path& folder) {
    const fs::path blob = folder_.directory() / "suite";
    fs::remove(blob);
    fetch_(folder_.id(), assignment_.suite_version(), blob, 0600, stop_);
    suites_.Mend(folder, ReadFile(blob));
  };
  fs::path folder = FindOrMake("suite-" + assignment_.suite_version(), mend);
  if (!suites_.IsIntact(folder)) mend(folder);
  return folder;
}

void Staging::FetchInputs() {
  fs::create_directory(folder_.inputs());
  for (const v1::Artifact& input : assignment_.inputs()) {
    if (!IsContainedPath(input.path())) throw InvalidInput("the input {} leaves its folder", Quoted(input.path()));
    const fs::path link = folder_.inputs() / input.path();
    fs::create_directories(link.parent_path());
    fs::create_hard_link(FetchInput(input), link);
  }
}

fs::path Staging::FetchInput(const v1::Artifact& input) {
  const std::string name = fmt::format("input-{}{}", input.digest(), input.executable() ? "-x" : "");
  // A task that writes to its input writes to the host's only copy. The file's time gives that away.
  const auto untouched = std::chrono::file_clock::from_sys(std::chrono::sys_seconds(std::chrono::hours(24)));
  const auto fetch = [&](const fs::path& folder) {
    fetch_(folder_.id(), input.digest(), folder / "content", input.executable() ? 0555 : 0444, stop_);
    fs::last_write_time(folder / "content", untouched);
  };
  const fs::path cached = FindOrMake(name, fetch) / "content";
  std::error_code missing;
  if (fs::last_write_time(cached, missing) != untouched || fs::file_size(cached, missing) != input.size()) {
    cache_.Discard(name);
  }
  return FindOrMake(name, fetch) / "content";
}

const fs::path& Staging::FindOrMake(const std::string& name, const std::function<void(const fs::path&)>& make) {
  const HostCache::Pin item =
      cache_.FindOrMake(name, static_cast<JobId>(assignment_.job_id()), stop_, [&](const fs::path& folder) {
        make(folder);
        return true;
      });
  if (!item) throw Aborted("the attempt was stopped");
  return *pins_.emplace_back(item);
}

}  // namespace harrow::agent
