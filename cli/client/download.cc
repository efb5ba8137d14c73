#include "cli/client/download.h"

#include <fcntl.h>

#include "common/base/digest.h"
#include "common/base/error.h"
#include "common/base/paths.h"
#include "common/base/text.h"

namespace harrow::cli {
namespace {

std::string ReadArtifactChunk(Client& client, const v1::Artifact& artifact, uint64_t offset) {
  v1::ReadArtifactRequest request;
  request.set_digest(artifact.digest());
  request.set_offset(offset);
  try {
    return client.Call(request).data();
  } catch (const Error& error) {
    if (error.code() != absl::StatusCode::kNotFound) throw;
    throw NotFound(
        "the coordinator no longer has {}: it was older than its --keep-artifacts, unless `harrow check` reports it as "
        "missing; `harrow rerun` makes it again",
        Quoted(artifact.path()));
  }
}

}  // namespace

void DownloadArtifact(Client& client, const v1::Artifact& artifact, const fs::path& path) {
  if (artifact.withheld()) throw FailedPrecondition("{} holds a secret, so it is withheld", Quoted(artifact.path()));
  std::string chunk = ReadArtifactChunk(client, artifact, 0);
  fs::create_directories(path.parent_path());
  // Not named after the file, whose name may be as long as names can be.
  const fs::path partial = path.parent_path() / ('.' + artifact.digest() + ".partial");
  const File file = File::Open(partial, O_WRONLY | O_CREAT | O_TRUNC, artifact.executable() ? 0777 : 0666);
  for (; !chunk.empty(); chunk = ReadArtifactChunk(client, artifact, file.Size())) file.Write(chunk);
  if (DigestOfFile(partial) != artifact.digest()) {
    fs::remove(partial);
    throw DataLoss("{} is damaged on the coordinator; have an admin run `harrow check`", Quoted(artifact.path()));
  }
  fs::rename(partial, path);
}

const std::string& ContainedPathOf(const v1::Artifact& artifact) {
  if (!IsContainedPath(artifact.path())) {
    throw DataLoss("the artifact {} would leave its folder", Quoted(artifact.path()));
  }
  return artifact.path();
}

}  // namespace harrow::cli
