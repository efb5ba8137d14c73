// The files that harnesses write.

#include <algorithm>
#include <cmath>
#include <set>

#include "cli/commands/import/e2eshark_md.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/results.h"
#include "tests/fuzz/target.h"

namespace harrow::fuzz {
namespace {

std::string BoundedCase(const v1::Case& row) {
  Require(row.outcome() != v1::OUTCOME_UNSPECIFIED, "a case has an outcome");
  Require(row.name().size() <= 4000 && row.status().size() <= 200 && row.message().size() <= 4000, "texts are bounded");
  const auto is_finite = [](const auto& metric) { return std::isfinite(metric.second); };
  Require(std::isfinite(row.seconds()) && std::ranges::all_of(row.metrics(), is_finite), "numbers are finite");
  return Sendable(row);
}

std::string BoundedRows(const results::Rows& rows) {
  std::string text;
  for (const results::Row& row : rows) {
    RequireText(row.model);
    text += row.model + BoundedCase(row.result);
  }
  return text;
}

// As an agent reads it for the model `m`, and then as an import does, which is the stricter.
std::string ReadResults(v1::ResultFormat format, std::string_view bytes) {
  const auto as_task = [&] {
    std::set<std::string> names;
    for (const v1::Case& row : results::Read(format, bytes, "m", [](auto text) { return std::string(text); })) {
      Require(names.insert(row.name()).second, "no case repeats");
      BoundedCase(row);
    }
  };
  try {
    as_task();
  } catch (const Error& refusal) {
    RequireText(refusal.what(), 4000);
    results::ReadAll(format, bytes);
    Require(false, "what an import accepts, an agent accepts");
  }
  return BoundedRows(results::ReadAll(format, bytes));
}

auto ReaderOf(v1::ResultFormat format) {
  return [format](std::string_view bytes) { return ReadResults(format, bytes); };
}

std::string ReadSummary(std::string_view bytes) { return BoundedRows(cli::ReadE2esharkMd(DecodeText(bytes))); }

constexpr const char* kJsonlSeed = R"({"model": "m", "outcome": "fail", "case": "a", "status": 3, "message": "\u00e9"}
# note
{"outcome": "PASS", "case": "a", "seconds": 1.5, "metrics": {"loss": NaN, "speedup": 1e3}}
)";

constexpr const char* kJunitSeed = R"(<?xml version="1.0"?><testsuites><testsuite>
<testcase classname="a" name="b&#233;" time="0.5"><failure message="collection failure">E  no</failure></testcase>
<testcase name="c" status="notrun"/><testcase name="d"><skipped type="pytest.xfail"><![CDATA[x]]></skipped></testcase>
</testsuite></testsuites>)";

constexpr const char* kStatusSeed = R"({"m": {"exit_status": "PASS", "time_ms": 1.5, "stage_timings": {"setup": 2}},
"n": {"exit_status": "compilation", "time_ms": NaN, "error": "no"}, "o": "Numerics"})";

constexpr const char* kSummarySeed = R"(## Passing Summary
**TOTAL TESTS = 2**
| Test | Exit Status | Mean Benchmark Time (ms) | Notes |
|--|--|--|--|
| m\_1 | PASS | 1.5 | |
| n | compilation | None | a \| b |
)";

}  // namespace

Targets ResultTargets() {
  using enum Target::Input;
  return {
      {"harrow-jsonl", kFile, ReaderOf(v1::RESULT_FORMAT_HARROW_JSONL), {kJsonlSeed}},
      {"junit-xml", kFile, ReaderOf(v1::RESULT_FORMAT_JUNIT_XML), {kJunitSeed}},
      {"dynamo-csv",
       kFile,
       ReaderOf(v1::RESULT_FORMAT_DYNAMO_CSV),
       {"dev,name,batch_size,accuracy,a.csv\nxpu,m,4,pass,a.csv\nxpu,n,4,fail_to_run\n",
        "Title\nname;speedup;abs latency;message\nm;1,5;\"1.234,5\";\nn;0;inf;no\n"}},
      {"e2eshark-json", kFile, ReaderOf(v1::RESULT_FORMAT_E2ESHARK_JSON), {kStatusSeed}},
      {"e2eshark-md", kFile, ReadSummary, {kSummarySeed}},
  };
}

}  // namespace harrow::fuzz
