#include "common/formats/results.h"

#include "tests/unit/catch.h"

namespace harrow::results {
namespace {

Cases ReadAs(v1::ResultFormat format, std::string_view bytes) {
  return Read(format, bytes, "m", [](std::string_view text) { return std::string(text); });
}

Cases ReadJsonl(std::string_view bytes) { return ReadAs(v1::RESULT_FORMAT_HARROW_JSONL, bytes); }
Cases ReadCsv(std::string_view bytes) { return ReadAs(v1::RESULT_FORMAT_DYNAMO_CSV, bytes); }
Cases ReadStatusFile(std::string_view bytes) { return ReadAs(v1::RESULT_FORMAT_E2ESHARK_JSON, bytes); }
Cases ReadXml(std::string_view bytes) { return ReadAs(v1::RESULT_FORMAT_JUNIT_XML, bytes); }

}  // namespace

TEST_CASE("a harrow-jsonl row needs only its outcome") {
  const Cases cases = ReadJsonl(
      "\uFEFF{\"outcome\": \"skip\"}\r\n\r\n{\"outcome\": \"fail\", \"case\": \"c\", \"status\": \"OOM\", \"x\": 1}");
  REQUIRE(cases.size() == 2);
  CHECK(cases[0].outcome() == v1::OUTCOME_SKIP);
  CHECK((cases[1].name() == "c" && cases[1].status() == "OOM"));
}

TEST_CASE("seconds that are text are refused, and not taken for none") {
  CHECK(ReadJsonl(R"({"outcome": "pass", "seconds": "4.5"})").at(0).message().find("`seconds`") != std::string::npos);
  CHECK_FALSE(ReadJsonl(R"({"outcome": "pass", "seconds": NaN})").at(0).has_seconds());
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

TEST_CASE("a row that cannot be understood is an error with its line, and the rows before it stay") {
  for (const char* row : {"{\"outcome\": ", "[]", "{}", R"({"outcome": "pass", "metrics": {"a": "fast"}})"}) {
    const Cases cases = ReadJsonl(std::string("{\"outcome\": \"fail\", \"case\": \"a\"}\n") + row);
    REQUIRE(cases.size() == 2);
    CHECK(cases[0].outcome() == v1::OUTCOME_FAIL);
    CHECK(cases[1].outcome() == v1::OUTCOME_ERROR);
    CHECK(cases[1].message().starts_with("cannot read HARROW_RESULTS: line 2: "));
  }
}

TEST_CASE("dynamo's accuracy words keep their spelling, and an unknown one is a failure") {
  for (const auto& [word, outcome] :
       std::vector<std::pair<std::string, v1::Outcome>>{{"pass", v1::OUTCOME_PASS},
                                                        {"pass_due_to_skip", v1::OUTCOME_SKIP},
                                                        {"timeout", v1::OUTCOME_TIMEOUT},
                                                        {"OOM", v1::OUTCOME_FAIL},
                                                        {"0.0000", v1::OUTCOME_FAIL},
                                                        {"passable", v1::OUTCOME_FAIL},
                                                        {"", v1::OUTCOME_FAIL}}) {
    const Cases cases = ReadCsv("dev,name,batch_size,accuracy\ncuda,other,1,fail_to_run\ncuda,m,0," + word);
    REQUIRE(cases.size() == 1);
    CHECK(cases[0].outcome() == outcome);
    CHECK(cases[0].status() == word);
  }
}

TEST_CASE("dynamo's columns are found by name, however the file was saved") {
  for (const char* text : {
           "dev,name,batch_size,speedup,abs_latency,graph_breaks\nxpu,m,,1.5,1234.5,3\n",
           "dev,name,batch_size,tag,speedup,abs_latency,baseline,speedup_vs_baseline,fallbacks_to_eager,graph_breaks\n"
           "xpu,m,8,7,1.5,1234.5,9,9,0,3",
           "\uFEFFNight of \"the\" 19th\r\n\r\n# by hand\r\nDev;Name;Speedup;Abs Latency;GRAPH_BREAKS\r\n;;;;\r\nxpu; "
           "m ;1,5;1.234,5;3\r\n",
           "\"name\", \"speedup\", \"abs_latency\", \"graph_breaks\"\n\"m\", 1.5, \"1,234.5\", 3,,\n",
           "name,accuracy\nother,pass\ngraph_breaks,abs_latency,speedup,name\n3,1234.5,1.5,m\n",
       }) {
    INFO(text);
    const Cases cases = ReadCsv(text);
    REQUIRE(cases.size() == 1);
    CHECK(cases[0].outcome() == v1::OUTCOME_PASS);
    CHECK(cases[0].metrics().at("speedup") == 1.5);
    CHECK(cases[0].metrics().at("abs_latency") == 1234.5);
    CHECK(cases[0].metrics().at("graph_breaks") == 3);
  }
}

TEST_CASE("beside a decimal comma, a point groups thousands") {
  CHECK(ReadCsv("name;batch_size;speedup\nm;2.048;1,5").at(0).metrics().at("batch_size") == 2048);
  CHECK(ReadCsv("name;batch_size;speedup\nm;8;2.048").at(0).metrics().at("speedup") == 2.048);
}

TEST_CASE("dynamo's row of zeros is a failure without measurements") {
  const Cases cases = ReadCsv("dev,name,batch_size,speedup,abs_latency\ncpu,m,0,0.000000,0.000000\n");
  CHECK(cases.at(0).outcome() == v1::OUTCOME_FAIL);
  CHECK(cases.at(0).metrics().empty());
  CHECK(ReadCsv("name,speedup,abs_latency\nm,inf,0").at(0).outcome() == v1::OUTCOME_FAIL);
}

TEST_CASE("a dynamo file that could be misread is refused with the cause") {
  CHECK_THROWS(ReadCsv("name,speedup,compilation_latency\nm,1.5,(2.5)"));
  CHECK(RefusalOf([] { ReadCsv("cpu,m,1,pass"); }).starts_with("no line is a header"));
  CHECK(RefusalOf([] { ReadCsv("name,speedup\n\nm,\"1,234\""); }).starts_with("line 3: '1,234' under `speedup`"));
  CHECK(RefusalOf([] { ReadCsv("name,accuracy\nm,\"pass"); }) == "line 2: a quote is never closed");
}

TEST_CASE("e2eshark's status is the stage that failed") {
  const v1::Case failed = ReadStatusFile(R"({"m": {"exit_status": "compilation", "time_ms": null, "error": "no op",
                                                   "stage_timings": {"setup": 2.5}, "later": []}})")
                              .at(0);
  CHECK(failed.outcome() == v1::OUTCOME_FAIL);
  CHECK(failed.status() == "compilation");
  CHECK(failed.message() == "no op");
  CHECK(failed.metrics().at("setup_seconds") == 2.5);
  CHECK(ReadStatusFile(R"({"m": {"exit_status": "PASS", "time_ms": 4.5}})").at(0).metrics().at("time_ms") == 4.5);
  CHECK(ReadStatusFile(R"({"m": {"exit_status": "PASS", "time_ms": "ERROR"}})").at(0).metrics().empty());
  CHECK(ReadStatusFile(R"({"m": "PASS"})").at(0).outcome() == v1::OUTCOME_PASS);
  CHECK(ReadStatusFile(R"({"m": " pass "})").at(0).outcome() == v1::OUTCOME_PASS);
  CHECK(ReadStatusFile(R"({"M": "PASS"})").empty());
  CHECK_THROWS(ReadStatusFile(R"({"m": {}})"));
}

TEST_CASE("JUnit cases are named by class, and a teardown error spoils a pass") {
  const Cases cases = ReadXml(R"(<testsuites><testsuite><testsuite>
      <testcase classname="t.C" name="a[&lt;f16&gt;]" time="0.5"/>
      <testcase classname="t" name="b"><skipped type="pytest.xfail" message="known"/></testcase>
      <testcase classname="t" name="c"/><testcase classname="t" name="c"><error>trace
E   OSError: busy</error></testcase></testsuite></testsuite></testsuites>)");
  REQUIRE(cases.size() == 3);
  CHECK((cases[0].name() == "t.C::a[<f16>]" && cases[0].seconds() == 0.5));
  CHECK((cases[1].outcome() == v1::OUTCOME_SKIP && cases[1].status() == "xfail"));
  CHECK((cases[2].outcome() == v1::OUTCOME_FAIL && cases[2].message() == "OSError: busy"));
  CHECK(ReadXml("<testsuite><testcase status='notrun'/></testsuite>").at(0).outcome() == v1::OUTCOME_SKIP);
  CHECK(RefusalOf([] { ReadXml("<testsuite>\n<testcase name='a'/>\n<testc"); }).starts_with("line 3: not XML"));
}

TEST_CASE("a whole dynamo file gives every row, repeated ones included") {
  const Rows rows = ReadAll(v1::RESULT_FORMAT_DYNAMO_CSV,
                            "dev,name,accuracy\nxpu,a,pass\nxpu,b,OOM\nxpu,a,fail_accuracy\n\nMade on Monday\n");
  REQUIRE(rows.size() == 3);
  CHECK((rows[1].model == "b" && rows[1].result.status() == "OOM"));
  CHECK((rows[2].model == "a" && rows[2].result.outcome() == v1::OUTCOME_FAIL));
}

TEST_CASE("an appended file name is a row's origin, and the zero that pads it is no metric") {
  const Rows rows = ReadAll(v1::RESULT_FORMAT_DYNAMO_CSV,
                            "name,accuracy,graph_breaks,x.csv,x.csv\na,pass,2,x.csv,x.csv\nb,pass,3,0,x.csv\n");
  CHECK((rows.at(0).origin == "x.csv" && rows.at(1).origin == "x.csv"));
  CHECK(rows.at(1).result.metrics().size() == 1);
}

TEST_CASE("a fault in another model's row spares a task, but not the whole file") {
  constexpr std::string_view kCsv = "name,speedup\nother,1.2.3\nm,1.5";
  CHECK(ReadCsv(kCsv).size() == 1);
  CHECK(RefusalOf([&] { ReadAll(v1::RESULT_FORMAT_DYNAMO_CSV, kCsv); }).starts_with("line 2: '1.2.3'"));
  constexpr std::string_view kJson = R"({"m": "PASS", "other": {}})";
  CHECK(ReadStatusFile(kJson).size() == 1);
  CHECK(RefusalOf([&] { ReadAll(v1::RESULT_FORMAT_E2ESHARK_JSON, kJson); }).starts_with("the entry of 'other'"));
}

TEST_CASE("a whole file that was cut short is refused with the line") {
  CHECK(RefusalOf([] {
          ReadAll(v1::RESULT_FORMAT_DYNAMO_CSV, "dev,name,batch_size,accuracy\nxpu,a,1,pass\nxpu,b");
        }).starts_with("line 3: the row ends before `accuracy`"));
  CHECK(RefusalOf([] {
          ReadAll(v1::RESULT_FORMAT_HARROW_JSONL, "{\"outcome\": \"pass\"}\n{\"outc");
        }).starts_with("line 2: not JSON"));
}

TEST_CASE("a status file cannot hide one entry behind another of the same name") {
  CHECK(RefusalOf([] {
          ReadAll(v1::RESULT_FORMAT_E2ESHARK_JSON,
                  R"({"a": {"exit_status": "setup", "time_ms": NaN}, "b": "PASS", "a": "PASS"})");
        }).starts_with("'a' has two entries"));
  CHECK(ReadAll(v1::RESULT_FORMAT_E2ESHARK_JSON, R"({"a": {"exit_status": "setup"}, "b": {"exit_status": "PASS"}})")
            .size() == 2);
}

}  // namespace harrow::results
