#pragma once

#include <string>

#include "common/base/files.h"
#include "harrow/v1/history.pb.h"

// What the folders around e2eshark's results say about them.
namespace harrow::cli {

// Comparisons, duplicates, and what lies in the models' own folders.
bool IsE2esharkSideFile(const fs::path& path);

// The list that a file's name or folder shows, as in rocm/hf-fill-mask-shard/summary.md. Empty for a merged report.
std::string ShardOf(const fs::path& result_file);

// Gives the task its run/MODEL/metadata.json, if that lies beside the file. Reports find duplicate models by it.
void AttachMetadata(const fs::path& result_file, v1::ImportJobRequest::Task& task);

}  // namespace harrow::cli
