#include "coordinator/verdict/gate.h"
#include "coordinator/verdict/task.h"
#include "tests/unit/catch.h"

namespace harrow::verdict {
namespace {

using Attempts = std::vector<Attempt>;

Attempt Ended(v1::Outcome outcome) { return {.outcome = outcome, .cases = {{"", outcome}}}; }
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
  const Attempt first = {.outcome = v1::OUTCOME_FAIL, .cases = {{"a", v1::OUTCOME_FAIL}, {"", v1::OUTCOME_PASS}}};
  const Attempt left_out = {.outcome = v1::OUTCOME_PASS, .cases = {{"b", v1::OUTCOME_PASS}}};
  const Attempt skipped = {.outcome = v1::OUTCOME_PASS, .cases = {{"a", v1::OUTCOME_SKIP}, {"b", v1::OUTCOME_PASS}}};
  const Attempt crashed_later = {.outcome = v1::OUTCOME_CRASH,
                                 .cases = {{"a", v1::OUTCOME_PASS}, {"", v1::OUTCOME_CRASH}}};
  for (const Attempt& rerun : {left_out, skipped, Ended(v1::OUTCOME_CRASH), crashed_later}) {
    CHECK(Judge(Attempts{first, rerun}).verdict == v1::VERDICT_NEW_FAILURE);
  }
}

TEST_CASE("each case is flaky or real on its own") {
  const auto attempt = [](v1::Outcome a, v1::Outcome b) {
    return Attempt{.outcome = v1::OUTCOME_FAIL,
                   .cases = {{"a", a}, {"b", b}, {"c", v1::OUTCOME_FAIL}, {"d", v1::OUTCOME_PASS}}};
  };
  const Judgement judgement =
      Judge(Attempts{attempt(v1::OUTCOME_FAIL, v1::OUTCOME_PASS), attempt(v1::OUTCOME_PASS, v1::OUTCOME_FAIL)});
  CHECK(judgement.cases == std::vector{v1::VERDICT_FLAKY, v1::VERDICT_FLAKY, v1::VERDICT_NEW_FAILURE, v1::VERDICT_OK});
  CHECK(judgement.verdict == v1::VERDICT_NEW_FAILURE);
}

TEST_CASE("a run cannot pass by omission under any gate") {
  for (const v1::Gate gate : {v1::GATE_EXPECTED, v1::GATE_STRICT, v1::GATE_NONE}) {
    CHECK(JudgeRun(gate, {{v1::VERDICT_OK, 99}}).state == v1::STATE_PASSED);
    CHECK(JudgeRun(gate, {{v1::VERDICT_OK, 99}, {v1::VERDICT_MISSING, 1}}).state == v1::STATE_INCOMPLETE);
    CHECK(JudgeRun(gate, {{v1::VERDICT_SKIPPED, 9}}).state != v1::STATE_PASSED);
  }
}

TEST_CASE("only the strict gate minds a flake") {
  CHECK(JudgeRun(v1::GATE_EXPECTED, {{v1::VERDICT_FLAKY, 1}}).state == v1::STATE_PASSED);
  CHECK(JudgeRun(v1::GATE_STRICT, {{v1::VERDICT_FLAKY, 1}}).state == v1::STATE_FAILED);
}

}  // namespace harrow::verdict
