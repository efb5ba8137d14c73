#include "common/formats/results.h"

#include <cmath>
#include <unordered_map>

#include "common/base/digest.h"
#include "common/base/names.h"
#include "common/base/text.h"
#include "common/model/words.h"

namespace harrow::results {
namespace {

constexpr size_t kMaxStatusBytes = 200;
constexpr size_t kMaxMessageBytes = 4000;
constexpr int kMaxMetrics = 1000;

Rows ReadRows(v1::ResultFormat format, std::string_view bytes, OnlyModel only) {
  const std::string text = DecodeText(bytes);
  if (Trimmed(text).empty()) return {};
  switch (format) {
    case v1::RESULT_FORMAT_HARROW_JSONL: return ReadHarrowJsonl(text, only);
    case v1::RESULT_FORMAT_DYNAMO_CSV: return ReadDynamoCsv(text, only);
    case v1::RESULT_FORMAT_E2ESHARK_JSON: return ReadE2esharkJson(text, only);
    case v1::RESULT_FORMAT_JUNIT_XML: return ReadJunitXml(text);
    default: return {};
  }
}

// A digest stands in for what is cut off, so that two long names stay two.
std::string BoundedName(const std::string& name) {
  constexpr size_t kDigits = 16;
  if (name.size() <= kMaxMessageBytes) return name;
  return Shortened(name, kMaxMessageBytes - kDigits) + Digest(name).substr(0, kDigits);
}

void Tidy(v1::Case& row, const Redact& redact) {
  row.set_name(BoundedName(ValidUtf8(redact(row.name()))));
  row.set_status(Shortened(redact(row.status()), kMaxStatusBytes));
  row.set_message(Shortened(redact(row.message()), kMaxMessageBytes));
  if (!std::isfinite(row.seconds())) row.clear_seconds();
  const auto metrics = Sorted(row.metrics());
  row.clear_metrics();
  for (const auto& [name, value] : metrics) {
    if (std::isfinite(value) && row.metrics_size() < kMaxMetrics) {
      (*row.mutable_metrics())[Shortened(redact(name), kMaxStatusBytes)] = value;
    }
  }
}

Cases WorstOfEachCase(Rows rows, const Redact& redact) {
  Cases cases;
  std::unordered_map<std::string, std::unordered_map<std::string, size_t>> positions;
  for (Row& read : rows) {
    v1::Case& row = read.result;
    Tidy(row, redact);
    const auto [position, is_new] = positions[row.model()].emplace(row.name(), cases.size());
    if (is_new) {
      cases.push_back(std::move(row));
    } else if (IsWorse(row.outcome(), cases[position->second].outcome())) {
      cases[position->second] = std::move(row);
    }
  }
  return cases;
}

}  // namespace

Cases Read(v1::ResultFormat format, std::string_view bytes, const std::string& model, const Redact& redact) {
  return WorstOfEachCase(ReadRows(format, bytes, model), redact);
}

Cases ReadBatch(std::string_view bytes, const Redact& redact) {
  Rows rows = ReadRows(v1::RESULT_FORMAT_HARROW_JSONL, bytes, std::nullopt);
  for (Row& row : rows) {
    if (row.model.empty()) throw InvalidInput("a row has no `model`");
    row.result.set_model(ValidUtf8(redact(row.model)));
  }
  return WorstOfEachCase(std::move(rows), redact);
}

Rows ReadAll(v1::ResultFormat format, std::string_view bytes) {
  Rows rows = ReadRows(format, bytes, std::nullopt);
  for (Row& row : rows) Tidy(row.result, [](std::string_view text) { return std::string(text); });
  return rows;
}

bool IsFailureCode(v1::ResultFormat format, std::string_view bytes, int exit_code) {
  if (exit_code <= 1 || format != v1::RESULT_FORMAT_JUNIT_XML) return exit_code == 1;
  const std::string text = DecodeText(bytes);
  return !Trimmed(text).empty() && IsJunitFailureCode(text, exit_code);
}

std::string FileName(v1::ResultFormat format) {
  switch (format) {
    case v1::RESULT_FORMAT_HARROW_JSONL: return "results.jsonl";
    case v1::RESULT_FORMAT_DYNAMO_CSV: return "results.csv";
    case v1::RESULT_FORMAT_E2ESHARK_JSON: return "results.json";
    case v1::RESULT_FORMAT_JUNIT_XML: return "results.xml";
    default: return "results";
  }
}

}  // namespace harrow::results
