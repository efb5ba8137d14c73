#pragma once

#include <optional>
#include <string_view>
#include <vector>

#include "agent/storage/attempt_folder.h"
#include "common/base/files.h"
#include "common/base/names.h"
#include "common/supervision/masker.h"
#include "harrow/v1/types.pb.h"

namespace harrow::agent {

// `*`, `?` and `[]` match within one name, and `**` any number of folders. A pattern that matches a folder matches
// everything in it.
bool MatchesPattern(std::string_view pattern, std::string_view path);

struct FoundArtifacts {
  // In order of path.
  std::vector<v1::Artifact> artifacts;
  // Files that match but are not kept: there are too many, they cannot be read, or their names are not UTF-8.
  size_t left_out = 0;
};

// Links are not followed, so nothing outside `directory` is ever taken.
FoundArtifacts FindArtifacts(const fs::path& directory, const Names& patterns);

// If the artifact holds a secret: makes it stand for a masked copy if it is text, and otherwise marks it as withheld.
void HideSecrets(v1::Artifact& artifact, const AttemptFolder& folder, const Masker& masker);

// What to upload for it. Nothing if that has gone.
std::optional<File> OpenArtifact(const v1::Artifact& artifact, const AttemptFolder& folder);

}  // namespace harrow::agent
