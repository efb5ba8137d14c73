#include "common/results/formats.h"
#include "tests/unit/catch.h"

namespace harrow::results {
namespace {

Cases ReadJsonl(std::string_view bytes) {
  return Read(v1::RESULT_FORMAT_HARROW_JSONL, bytes, "m", [](std::string_view text) { return std::string(text); });
}

}  // namespace

TEST_CASE("a harrow-jsonl row needs only its outcome") {
  const Cases cases = ReadJsonl(
      "\uFEFF{\"outcome\": \"skip\"}\r\n\r\n{\"outcome\": \"fail\", \"case\": \"c\", \"status\": \"OOM\", \"x\": 1}");
  REQUIRE(cases.size() == 2);
  CHECK(cases[0].outcome() == v1::OUTCOME_SKIP);
  CHECK((cases[1].name() == "c" && cases[1].status() == "OOM"));
}

TEST_CASE("Python's NaN and Infinity cost a metric, not the row") {
  const Cases cases =
      ReadJsonl(R"({"outcome": "fail", "message": "\"NaN\"", "metrics": {"a": NaN, "b": -Infinity, "c": 2}})");
  CHECK(cases.at(0).message() == "\"NaN\"");
  CHECK(cases.at(0).metrics().size() == 1);
  CHECK(cases.at(0).metrics().at("c") == 2);
}

TEST_CASE("a later pass does not hide a failure of the same case") {
  const Cases cases = ReadJsonl("{\"outcome\": \"fail\"}\n{\"outcome\": \"pass\"}");
  REQUIRE(cases.size() == 1);
  CHECK(cases[0].outcome() == v1::OUTCOME_FAIL);
}

TEST_CASE("a row that cannot be understood is refused with its line") {
  for (const char* row : {"{\"outcome\": ", "[]", "{}", R"({"outcome": "pass", "metrics": {"a": "fast"}})"}) {
    CHECK(RefusalOf([&] { ReadJsonl(std::string("\n") + row); }).starts_with("line 2: "));
  }
}

}  // namespace harrow::results
