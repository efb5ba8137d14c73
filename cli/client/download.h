#pragma once

#include "cli/client/client.h"
#include "common/base/files.h"

namespace harrow::cli {

// Makes the folders on the way. The file appears only once it is whole and matches its digest.
void DownloadArtifact(Client& client, const v1::Artifact& artifact, const fs::path& path);

// The artifact's path. Throws if it could leave the folder that it is joined to.
const std::string& ContainedPathOf(const v1::Artifact& artifact);

}  // namespace harrow::cli
