#include <csignal>

#include "agent/execution/artifacts.h"
#include "agent/execution/attempt_log.h"
#include "agent/execution/report.h"
#include "agent/health/fault_signatures.h"
#include "common/base/random.h"
#include "common/base/sizes.h"
#include "common/model/task_command.h"
#include "tests/unit/catch.h"

namespace harrow::agent {
namespace {

v1::Case Row(const std::string& name, v1::Outcome outcome) {
  v1::Case row;
  row.set_name(name);
  row.set_outcome(outcome);
  row.set_status("its own word");
  return row;
}

v1::Report ReportOf(Exit exit, results::Cases rows) {
  return MakeReport({.exit = exit, .expects_rows = true, .rows = std::move(rows), .is_failure_code = exit.code == 1});
}

}  // namespace

TEST_CASE("a passing row does not outweigh how the process ended") {
  const results::Cases passed = {Row("", v1::OUTCOME_PASS)};
  CHECK(ReportOf({}, passed).outcome() == v1::OUTCOME_PASS);
  CHECK(ReportOf({.code = 1}, passed).outcome() == v1::OUTCOME_FAIL);
  CHECK(ReportOf({.code = 128 + SIGSEGV}, passed).outcome() == v1::OUTCOME_CRASH);
  CHECK(ReportOf({.cause = Exit::Cause::kTimedOut}, passed).outcome() == v1::OUTCOME_TIMEOUT);
  CHECK(ReportOf({.code = 75}, passed).transient());
  CHECK(ReportOf({.code = 1}, passed).cases(0).status() == "its own word");
}

TEST_CASE("a crash keeps the cases before it, and adds one of its own") {
  const v1::Report report =
      ReportOf({.cause = Exit::Cause::kSignalled, .code = SIGABRT}, {Row("test_a", v1::OUTCOME_PASS)});
  REQUIRE(report.cases_size() == 2);
  CHECK(report.cases(0).outcome() == v1::OUTCOME_PASS);
  CHECK(report.cases(1).message() == "killed by SIGABRT");
}

TEST_CASE("failing cases explain the exit code for failing cases, and no other") {
  const results::Cases rows = {Row("a", v1::OUTCOME_PASS), Row("b", v1::OUTCOME_FAIL)};
  CHECK(ReportOf({.code = 1}, rows).cases_size() == 2);
  CHECK(ReportOf({.code = 2}, rows).cases(2).outcome() == v1::OUTCOME_ERROR);
}

TEST_CASE("a secret is masked wherever the output is split") {
  const std::string output = "aab aabaab-secret, aab-sec; line-one-of-key aab-secre";
  for (size_t first = 0; first <= output.size(); ++first) {
    for (size_t second = first; second <= output.size(); ++second) {
      Masker masker({"aab-secret", "aab-sec", "line-one-of-key\nline-two-of-key", ""});
      std::string masked = masker.Feed(output.substr(0, first));
      masked += masker.Feed(output.substr(first, second - first));
      masked += masker.Feed(output.substr(second));
      masked += masker.Flush();
      REQUIRE(masked == "aab aab***, ***; *** ***re");
    }
  }
}

TEST_CASE("a log that is too long keeps its head and its tail") {
  const fs::path path = fs::temp_directory_path() / ("harrow-log-" + RandomHex(16));
  AttemptLog log(path, Masker({}), {.head_bytes = 5, .tail_bytes = 9});
  log.Write("head\n");
  for (int i = 0; i < 10'000; ++i) log.Write("noise\n");
  log.Write("the end\n\n");
  log.Close();
  CHECK(ReadFile(path) == "head\n\n[harrow: 60000 bytes left out]\nthe end\n\n");
  CHECK(log.LastLine() == "the end");
  fs::remove(path);
}

TEST_CASE("a fault signature is found wherever the output is split") {
  const std::string padding(100, '.');
  const std::string output = padding + "UR_RESULT_ERROR_DEVICE_LOST\nNVRM: Xid (PCI:0000:9b:00): 119, pid=1" + padding;
  for (size_t split = 0; split <= output.size(); ++split) {
    FaultScanner scanner;
    scanner.Feed(output.substr(0, split));
    scanner.Feed(output.substr(split));
    scanner.Feed("GPU HANG");
    REQUIRE(scanner.worst().value_or(Fault()).signature == "Xid 119");
  }
}

TEST_CASE("what a test does to itself is no fault of the card") {
  CHECK_FALSE(FindFault("CUDA error: an illegal memory access was encountered"));
  CHECK_FALSE(FindFault("HIP out of memory; UR_RESULT_ERROR_OUT_OF_DEVICE_MEMORY"));
  CHECK_FALSE(FindFault("Memory access fault by GPU node-2 on address 0x1. Reason: Page not present."));
  CHECK_FALSE(FindFault("NVRM: Xid (PCI:0000:9b:00): 31, pid=79, and NVRM: Xid (PCI:0000:9b:00): 790, "));
  CHECK_FALSE(FindFault("amdgpu: GPU reset(1) succeeded!"));
  CHECK(FindFault("amdgpu: GPU reset(1) failed"));
}

TEST_CASE("sizes need a unit") {
  CHECK(ParseSize("32GiB") == uint64_t{32} << 30);
  CHECK(ParseSize(" 1.5 g ") == uint64_t{1536} << 20);
  CHECK(ParseSize("2MB") == 2'000'000);
  CHECK(ParseSize("0") == 0);
  CHECK(HumanSize(uint64_t{1536} << 20) == "1.5 GiB");
  for (const char* bad : {"", "32", "GiB", "-1GiB", "1,5GiB", "1.2.3G", "1e3M", "9999999PiB", "8 gigs"}) {
    CHECK(RefusalOf([&] { ParseSize(bad); }).find("is not a size") != std::string::npos);
  }
}

TEST_CASE("artifact patterns") {
  CHECK(MatchesPattern("dist/*.whl", "dist/torch.whl"));
  CHECK_FALSE(MatchesPattern("*.whl", "dist/torch.whl"));
  CHECK(MatchesPattern("**/*.log", "a.log"));
  CHECK(MatchesPattern("**/*.log", "a/b/c.log"));
  CHECK(MatchesPattern("debug", "debug/a/b"));
  CHECK(MatchesPattern("debug/**", "debug/a/b"));
  CHECK_FALSE(MatchesPattern("debug/**", "debugger/a"));
}

TEST_CASE("outputs are name=value lines") {
  CHECK(ParseNameValueLines("a=1\r\n\n# note\n b = x=y \na=2") == Values{{"a", "2"}, {"b", "x=y"}});
  CHECK(RefusalOf([] { ParseNameValueLines("a=1\noops"); }) == "line 2 is not name=value");
}

}  // namespace harrow::agent
