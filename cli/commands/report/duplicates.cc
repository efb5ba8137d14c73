#include "cli/commands/report/duplicates.h"

#include <fmt/core.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "cli/commands/report/markup.h"
#include "common/base/text.h"

namespace harrow::cli::report {
namespace {

// By attempt.
Values MetadataDigests(Client& client, const Report& report) {
  v1::ListAttemptsRequest request;
  request.set_job(report.Id());
  request.set_kind(v1::ATTEMPT_KIND_TASK);
  Values digests;
  for (const v1::Attempt& attempt : AllAttempts(client, request)) {
    const std::string path = fmt::format("run/{}/metadata.json", attempt.model());
    const auto found = std::ranges::find(attempt.artifacts(), path, &v1::Artifact::path);
    if (found != attempt.artifacts().end()) digests[attempt.id()] = found->digest();
  }
  return digests;
}

// Equal for duplicates. Empty unless the artifact is metadata, which is far smaller than one read.
std::string ShapeOf(Client& client, const std::string& digest) {
  v1::ReadArtifactRequest request;
  request.set_digest(digest);
  const auto metadata = nlohmann::json::parse(DecodeText(client.Call(request).data()), nullptr, false);
  if (!metadata.is_object() || !metadata.contains("model_size") || !metadata.contains("op_frequency")) return "";
  const nlohmann::json& size = metadata["model_size"];
  const nlohmann::json& operators = metadata["op_frequency"];
  const bool is_counts = operators.is_object() && std::ranges::all_of(operators, &nlohmann::json::is_number);
  return size.is_number() && is_counts ? size.dump() + operators.dump() : "";
}

}  // namespace

Duplicates FindDuplicates(Client& client, const Report& report, const Models& models) {
  const Values digests = MetadataDigests(client, report);
  Duplicates duplicates;
  std::map<std::string, Models> by_shape;
  for (const v1::Result* result : models) {
    const auto digest = digests.find(result->attempt_id());
    if (digest != digests.end() && digest->second.empty()) {
      ++duplicates.metadata_removed;
      continue;
    }
    const std::string shape = digest == digests.end() ? "" : ShapeOf(client, digest->second);
    ++(shape.empty() ? duplicates.without_metadata : duplicates.compared);
    if (!shape.empty()) by_shape[shape].push_back(result);
  }
  for (auto& [shape, alike] : by_shape) {
    std::ranges::sort(alike, {}, &v1::Result::model);
    if (alike.size() > 1) duplicates.sets.push_back(std::move(alike));
  }
  std::ranges::sort(duplicates.sets, {}, [](const Models& alike) { return alike.front()->model(); });
  return duplicates;
}

std::string Duplicates::Json() const {
  nlohmann::json all = nlohmann::json::array();
  for (const Models& alike : sets) {
    nlohmann::json& names = all.emplace_back();
    for (const v1::Result* result : alike) names.push_back(result->model());
  }
  return all.dump(4) + '\n';
}

std::string Duplicates::Markdown() const {
  std::string text = fmt::format(
      "## Duplicate Models\n\n{} among {}, across all lists. The models of a group have the same size and the same "
      "count of each operator; their weights are not compared.\n\n",
      Count(sets.size(), "group"), Count(compared, "model"));
  if (without_metadata > 0) text += fmt::format("{} more left no metadata.json to compare.\n\n", without_metadata);
  if (metadata_removed > 0) {
    text += fmt::format("{} more cannot be compared, as the coordinator has removed this job's artifacts.\n\n",
                        metadata_removed);
  }
  if (!sets.empty()) text += "| Group | Model | List |\n|--|--|--|\n";
  for (size_t i = 0; i < sets.size(); ++i) {
    for (const v1::Result* result : sets[i]) {
      text += TableRow({std::to_string(i + 1), Prose(result->model()), Prose(result->list())});
    }
  }
  return text;
}

}  // namespace harrow::cli::report
