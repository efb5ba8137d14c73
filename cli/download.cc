#include "cli/download.h"

#include <fcntl.h>

#include "common/digest.h"
#include "common/error.h"
#include "common/text.h"

namespace harrow::cli {

void DownloadArtifact(Client& client, const v1::Artifact& artifact, const fs::path& path) {
  fs::create_directories(path.parent_path());
  const fs::path partial = path.string() + ".partial";
  const File file = File::Open(partial, O_WRONLY | O_CREAT | O_TRUNC, artifact.executable() ? 0777 : 0666);
  v1::ReadArtifactRequest request;
  request.set_digest(artifact.digest());
  for (std::string data; !(data = client.Call(request).data()).empty();) {
    file.Write(data);
    request.set_offset(request.offset() + data.size());
  }
  if (DigestOfFile(partial) != artifact.digest()) {
    throw DataLoss("{} is damaged on the coordinator; rerun the job that made it", path.string());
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
