#include "common/model/words.h"
#include "coordinator/verdict/backoff.h"
#include "coordinator/verdict/change.h"
#include "coordinator/verdict/gate.h"
#include "coordinator/verdict/locality.h"
#include "coordinator/verdict/signature.h"
#include "coordinator/verdict/task.h"
#include "tests/unit/catch.h"

namespace harrow::verdict {
namespace {

using Attempts = std::vector<Attempt>;

v1::Case Row(const std::string& name, v1::Outcome outcome, const std::string& status = "",
             const std::string& message = "") {
  v1::Case row;
  row.set_name(name);
  row.set_outcome(outcome);
  row.set_status(status);
  row.set_message(message);
  return row;
}

bool WantsRerun(const Attempts& attempts, int retries, const Background& background = {}) {
  return WantsRerun(attempts, retries, absl::Minutes(10), background);
}
v1::State StateOf(v1::Gate gate, const std::map<v1::Verdict, size_t>& cases) { return JudgeRun(gate, {cases}).state; }
Judgement Judge(const Attempts& attempts) { return Judge(attempts, {}); }

Attempt Ended(v1::Outcome outcome) { return {.outcome = outcome, .cases = {Row("", outcome)}}; }
Attempt Lost() { return {.outcome = v1::OUTCOME_ERROR, .transient = true}; }

}  // namespace

TEST_CASE("failures and transient errors have separate budgets") {
  const Attempt failed = Ended(v1::OUTCOME_CRASH);
  CHECK_FALSE(WantsRerun(Attempts{failed}, 0));
  CHECK(WantsRerun(Attempts{Lost(), Lost(), failed}, 1));
  CHECK_FALSE(WantsRerun(Attempts{failed, Lost(), failed}, 1));
  CHECK(WantsRerun(Attempts{Lost(), Lost()}, 0));
  CHECK_FALSE(WantsRerun(Attempts{Lost(), Lost(), Lost()}, 5));
  CHECK_FALSE(WantsRerun(Attempts{Ended(v1::OUTCOME_SKIP)}, 5));
}

TEST_CASE("a pass after a failure is flaky, and a pass after a lost attempt is not") {
  CHECK(Judge(Attempts{Ended(v1::OUTCOME_TIMEOUT), Ended(v1::OUTCOME_PASS)}).verdict == v1::VERDICT_FLAKY);
  CHECK(Judge(Attempts{Lost(), Ended(v1::OUTCOME_PASS)}).verdict == v1::VERDICT_OK);
  CHECK(Judge(Attempts{Lost()}).verdict == v1::VERDICT_MISSING);
}

TEST_CASE("a rerun that says nothing does not hide the failure before it") {
  for (const Attempt& rerun : {Lost(), Ended(v1::OUTCOME_SKIP), Attempt{.outcome = v1::OUTCOME_NOT_RUN}}) {
    const Judgement judgement = Judge(Attempts{Ended(v1::OUTCOME_FAIL), rerun});
    CHECK(judgement.attempt == 0);
    CHECK(judgement.verdict == v1::VERDICT_NEW_FAILURE);
  }
}

TEST_CASE("a failed case stands until a rerun passes or fails that very case") {
  const Attempt first = {.outcome = v1::OUTCOME_FAIL, .cases = {Row("a", v1::OUTCOME_FAIL), Row("", v1::OUTCOME_PASS)}};
  const Attempt left_out = {.outcome = v1::OUTCOME_PASS, .cases = {Row("b", v1::OUTCOME_PASS)}};
  const Attempt skipped = {.outcome = v1::OUTCOME_PASS,
                           .cases = {Row("a", v1::OUTCOME_SKIP), Row("b", v1::OUTCOME_PASS)}};
  const Attempt crashed_later = {.outcome = v1::OUTCOME_CRASH,
                                 .cases = {Row("a", v1::OUTCOME_PASS), Row("", v1::OUTCOME_CRASH)}};
  for (const Attempt& rerun : {left_out, skipped, Ended(v1::OUTCOME_CRASH), crashed_later}) {
    CHECK(Judge(Attempts{first, rerun}).verdict == v1::VERDICT_NEW_FAILURE);
  }
}

TEST_CASE("each case is flaky or real on its own") {
  const auto attempt = [](v1::Outcome a, v1::Outcome b) {
    return Attempt{.outcome = v1::OUTCOME_FAIL,
                   .cases = {Row("a", a), Row("b", b), Row("c", v1::OUTCOME_FAIL), Row("d", v1::OUTCOME_PASS)}};
  };
  const Judgement judgement =
      Judge(Attempts{attempt(v1::OUTCOME_FAIL, v1::OUTCOME_PASS), attempt(v1::OUTCOME_PASS, v1::OUTCOME_FAIL)});
  std::vector<v1::Verdict> verdicts;
  std::ranges::transform(judgement.cases, std::back_inserter(verdicts), &Assessment::verdict);
  CHECK(verdicts == std::vector{v1::VERDICT_FLAKY, v1::VERDICT_FLAKY, v1::VERDICT_NEW_FAILURE, v1::VERDICT_OK});
  CHECK(judgement.verdict == v1::VERDICT_NEW_FAILURE);
}

TEST_CASE("a run cannot pass by omission under any gate") {
  for (const v1::Gate gate : {v1::GATE_EXPECTED, v1::GATE_BASELINE, v1::GATE_STRICT, v1::GATE_NONE}) {
    CHECK(StateOf(gate, {{v1::VERDICT_OK, 99}}) == v1::STATE_PASSED);
    CHECK(StateOf(gate, {{v1::VERDICT_OK, 99}, {v1::VERDICT_MISSING, 1}}) == v1::STATE_INCOMPLETE);
    CHECK(StateOf(gate, {{v1::VERDICT_SKIPPED, 9}}) != v1::STATE_PASSED);
  }
}

TEST_CASE("only the strict gate minds a flake") {
  CHECK(StateOf(v1::GATE_EXPECTED, {{v1::VERDICT_FLAKY, 1}}) == v1::STATE_PASSED);
  CHECK(StateOf(v1::GATE_STRICT, {{v1::VERDICT_FLAKY, 1}}) == v1::STATE_FAILED);
}

TEST_CASE("each gate fails on its own verdicts") {
  const auto failing_gates = [](v1::Verdict verdict) {
    Names gates;
    for (const v1::Gate gate : {v1::GATE_EXPECTED, v1::GATE_BASELINE, v1::GATE_STRICT, v1::GATE_NONE}) {
      if (StateOf(gate, {{verdict, 1}}) != v1::STATE_PASSED) gates.push_back(Word(gate));
    }
    return gates;
  };
  CHECK(failing_gates(v1::VERDICT_NEW_FAILURE) == Names{"expected", "baseline", "strict"});
  CHECK(failing_gates(v1::VERDICT_SLOWER) == Names{"expected", "baseline", "strict"});
  CHECK(failing_gates(v1::VERDICT_KNOWN_FAILURE) == Names{"strict"});
  CHECK(failing_gates(v1::VERDICT_FIXED).empty());
}

TEST_CASE("a drop between two failing stages is a regression") {
  const auto change = [](const char* before, const char* after, v1::ResultFormat format) {
    const v1::Case old_row = Row("", v1::OUTCOME_FAIL, before);
    const v1::Case new_row = Row("", v1::OUTCOME_FAIL, after);
    return ChangeBetween(&old_row, &new_row, format);
  };
  CHECK(change("Numerics", "compilation", v1::RESULT_FORMAT_E2ESHARK_JSON) == v1::CHANGE_KIND_REGRESSION);
  CHECK(change("Numerics", "results-summary", v1::RESULT_FORMAT_E2ESHARK_JSON) == v1::CHANGE_KIND_REGRESSION);
  CHECK(change("setup", "compilation", v1::RESULT_FORMAT_E2ESHARK_JSON) == v1::CHANGE_KIND_PROGRESSION);
  const v1::Case finished = Row("", v1::OUTCOME_FAIL, "Numerics");
  const v1::Case hung = Row("", v1::OUTCOME_TIMEOUT);
  CHECK(ChangeBetween(&finished, &hung, v1::RESULT_FORMAT_E2ESHARK_JSON) == v1::CHANGE_KIND_REGRESSION);
  CHECK(change("fail_accuracy", "fail_to_run", v1::RESULT_FORMAT_DYNAMO_CSV) == v1::CHANGE_KIND_REGRESSION);
  CHECK(change("eager_1st_run_OOM", "OOM", v1::RESULT_FORMAT_DYNAMO_CSV) == v1::CHANGE_KIND_PROGRESSION);
  CHECK(change("OOM", "fail_to_run", v1::RESULT_FORMAT_DYNAMO_CSV) == v1::CHANGE_KIND_CHANGED);
  CHECK(change("failure", "error", v1::RESULT_FORMAT_JUNIT_XML) == v1::CHANGE_KIND_CHANGED);
}

TEST_CASE("tries after exit code 75 come ever more slowly, for ten minutes in all") {
  std::vector<absl::Time> tries = {absl::UnixEpoch()};
  while (const std::optional<absl::Time> next = NextTry(tries, absl::Minutes(10))) tries.push_back(*next);
  std::vector<int64_t> seconds;
  std::ranges::transform(tries, std::back_inserter(seconds), absl::ToUnixSeconds);
  CHECK(seconds == std::vector<int64_t>{0, 2, 4, 8, 16, 32, 64, 128, 256, 512, 600});

  std::vector<absl::Time> long_attempts = {absl::UnixEpoch(), absl::UnixEpoch() + absl::Hours(1)};
  CHECK(NextTry(long_attempts, absl::Minutes(10)) == long_attempts.back() + absl::Seconds(2));
  long_attempts.push_back(absl::UnixEpoch() + absl::Hours(2));
  CHECK_FALSE(NextTry(long_attempts, absl::Minutes(10)));
}

TEST_CASE("a run may lose a twentieth of its cases, rounded up, and at most a thousand") {
  const auto limit = [](size_t cases, size_t gone) { return MaxLost({}, {{{v1::VERDICT_OK, cases}}}, {.gone = gone}); };
  CHECK(limit(1, 0) == 1);
  CHECK(limit(95, 5) == 5);
  CHECK(limit(59, 50) == 6);
  CHECK(limit(180'000, 0) == 1000);
}

TEST_CASE("a signature keeps the words of an error and drops its particulars") {
  const auto signature = [](const char* message, const char* model = "m") {
    return Signature(Row("", v1::OUTCOME_FAIL, "", message), model);
  };
  CHECK(signature("bert_1: no 12.5 MiB at 0x7ffe01 in /tmp/x_1/a.py:17, shape [2, 3]", "bert_1") ==
        "fail: MODEL: no N MiB at ADDRESS in PATH:N, shape [N]");
  CHECK(signature("run/gpt/model.mlir:4:9: tensor<1x3x224xf32>") == signature("../run/t5/m.mlir:70:1: tensor<8xf16>"));
  CHECK(signature("kernel deadbeef01 of tmpk_3jd9ab") == signature("kernel 0123abcdef of tmpzzq81xyc"));
  CHECK(signature("b. failed on rack-b, b_x and b.c", "b") == "fail: MODEL. failed on rack-b, b_x and b.c");
  CHECK(signature("no vit-train", "vit") == signature("no resnet18-train", "resnet18"));
  CHECK(signature("read/write error") == "fail: read/write error");
  CHECK(signature("no aten.conv") != signature("no aten.sort"));
}

TEST_CASE("a cause follows the smallest place that the evidence singles out") {
  std::vector<Site> all(80);
  for (size_t i = 0; i < all.size(); ++i) {
    all[i] = {i % 8 < 4 ? "old" : "new", "h" + std::to_string(i % 8 / 2), std::to_string(i % 2)};
  }
  const auto follows = [&](size_t tasks, const std::vector<Site>& failures) {
    const Locality locality = LocalityOf(failures, tasks, all).value_or(Locality());
    return locality.kind + ' ' + locality.name;
  };
  CHECK(follows(6, {all[0]}) == "card h0/0");
  CHECK(follows(6, {all[0], all[1]}) == "host h0");
  CHECK(follows(6, {all[0], all[2]}) == "driver old");
  CHECK(follows(6, {all[0], all[4]}) == " ");
  CHECK(follows(3, {all[0], all[2]}) == " ");
}

}  // namespace harrow::verdict
