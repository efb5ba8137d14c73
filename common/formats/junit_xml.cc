// JUnit XML. It has no standard, so each element is read as pytest, CTest, GoogleTest, Catch2 or lit means it.

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>

#include <algorithm>
#include <pugixml.hpp>
#include <utility>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/cause.h"
#include "common/formats/results.h"
#include "common/formats/statuses.h"

namespace harrow::results {
namespace {

// Nesting needs no bound: pugixml neither parses nor searches by recursion.
void CheckXmlSize(std::string_view text) {
  constexpr size_t kMaxMarkup = 10'000'000;
  size_t markup = 0;
  size_t cases = 0;
  char previous = ' ';
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    if (c == '<' || (previous == '=' && (c == '"' || c == '\''))) ++markup;
    if (c == '<' && text.substr(i).starts_with("<testcase")) ++cases;
    if (!absl::ascii_isspace(c)) previous = c;
  }
  CheckAtMost(kMaxRows, "test cases", cases);
  CheckAtMost(kMaxMarkup, "tags and attributes", markup);
}

std::string_view Attribute(const pugi::xml_node& node, const char* name) { return node.attribute(name).value(); }

// lit frames what each command printed, and ends with a line of its own about the exit status.
std::string LitCause(std::string_view report) {
  std::string printed;
  for (const std::string_view line : Split(report, '\n')) {
    if (line.starts_with("# executed command:")) printed.clear();
    if (line.starts_with("# | ")) printed.append(line.substr(4)).append("\n");
  }
  if (!printed.empty()) return CauseIn(printed);
  // With an external shell, the output stands between two rules, among the shell's trace.
  for (const std::string_view line : Split(report, '\n')) {
    const bool is_lits = line == "--" || line.starts_with("Command Output (") || line.starts_with("+ ");
    if (!is_lits && !Trimmed(line).empty()) printed.append(line).append("\n");
  }
  return CauseIn(printed);
}

// Catch2 puts `FAILED:` above what happened, and its place below.
std::string Catch2Cause(std::string_view report) {
  std::vector<std::string_view> lines = Split(report, '\n');
  std::ranges::transform(lines, lines.begin(), Trimmed);
  std::erase_if(lines, [](std::string_view line) { return line.empty() || line == "FAILED:" || line == "SKIPPED"; });
  return absl::StrJoin(lines, " ", [](std::string* out, std::string_view line) { out->append(line); });
}

std::string JunitMessage(const pugi::xml_node& problem) {
  const std::string message(Trimmed(Attribute(problem, "message")));
  const std::string_view body = Trimmed(problem.text().get());
  const pugi::xml_node test = problem.parent();
  // CTest has at most a word for how the test ended, and the rest is in its output.
  if (Attribute(test, "status") == "fail") {
    const std::string cause = CauseIn(test.child("system-out").text().get());
    if (cause.empty()) return message.empty() ? "it printed nothing" : message;
    return message.empty() || message == "Failed" ? cause : fmt::format("{}: {}", message, cause);
  }
  if (message.empty() && body.starts_with("FAILED:")) return Catch2Cause(body);
  if (message.empty() && body.find("Command Output (") != std::string_view::npos) return LitCause(body);
  std::string_view last_line = body.substr(body.rfind('\n') + 1);
  if (last_line.starts_with("E ")) last_line = Trimmed(last_line.substr(1));
  if (message.empty()) return std::string(last_line);
  // For an import error, pytest's traceback has the cause.
  return message == "collection failure" ? fmt::format("{}: {}", message, last_line) : message;
}

void SetOutcome(v1::Case& row, v1::Outcome outcome, std::string_view status, std::string message) {
  row.set_outcome(outcome);
  row.set_status(std::string(status));
  row.set_message(std::move(message));
}

// CTest writes `skipped` for any test that it did not start, and counts those that did not ask for it as failed.
bool CouldNotStart(const pugi::xml_node& test, const pugi::xml_node& skipped) {
  const std::string_view why = Attribute(skipped, "message");
  return Attribute(test, "status") == "notrun" && Attribute(test, "name") == Attribute(test, "classname") &&
         !why.starts_with("SKIP_") && why != "Disabled";
}

void ReadOutcome(const pugi::xml_node& test, v1::Case& row) {
  const pugi::xml_node skipped = test.child("skipped");
  // An `error` is a fixture's or an import's, so the test's fault and not the farm's.
  const pugi::xml_node problem = test.child("failure").empty() ? test.child("error") : test.child("failure");
  const pugi::xml_node earlier = test.find_child([](const pugi::xml_node& child) {
    const std::string_view name = child.name();
    return name == "flakyFailure" || name == "flakyError" || name == "rerun";
  });
  const std::string_view status = Attribute(test, "status");
  // Catch2 also writes the failure that it allows.
  const bool is_allowed = Attribute(skipped, "message").ends_with("!mayfail") ||
                          (problem.empty() && Attribute(skipped, "type") == "pytest.xfail");
  if (is_allowed) {
    SetOutcome(row, v1::OUTCOME_SKIP, kAllowedFailure, JunitMessage(skipped));
  } else if (!problem.empty()) {
    SetOutcome(row, v1::OUTCOME_FAIL, problem.name(), JunitMessage(problem));
  } else if (!skipped.empty() && CouldNotStart(test, skipped)) {
    const std::string cause = CauseIn(test.child("system-out").text().get());
    SetOutcome(row, v1::OUTCOME_FAIL, "notrun", cause.empty() ? JunitMessage(skipped) : cause);
  } else if (!skipped.empty()) {
    SetOutcome(row, v1::OUTCOME_SKIP, "skipped", JunitMessage(skipped));
  } else if (status == "notrun" || status == "disabled" || Attribute(test, "result") == "skipped") {
    row.set_outcome(v1::OUTCOME_SKIP);
  } else if (!earlier.empty()) {
    SetOutcome(row, v1::OUTCOME_PASS, kPassedOnRerun, JunitMessage(earlier));
  } else if (row.name().empty()) {
    // pytest leaves this in place of the test that it was running.
    SetOutcome(row, v1::OUTCOME_ERROR, kInterrupted, "");
  } else {
    row.set_outcome(v1::OUTCOME_PASS);
  }
}

v1::Case ReadTestCase(const pugi::xml_node& test) {
  v1::Case row;
  const std::string_view group = Attribute(test, "classname");
  const std::string_view name = Attribute(test, "name");
  row.set_name(group.empty() ? std::string(name) : fmt::format("{}::{}", group, name));
  if (double seconds = 0; absl::SimpleAtod(test.attribute("time").value(), &seconds)) row.set_seconds(seconds);
  ReadOutcome(test, row);
  return row;
}

bool IsPytests(const pugi::xml_node& suite) {
  return Attribute(suite, "name") == "pytest" || Attribute(suite.parent(), "name") == "pytest tests";
}

pugi::xml_document ParseJunit(std::string_view text) {
  CheckXmlSize(text);
  pugi::xml_document document;
  const pugi::xml_parse_result parsed =
      document.load_buffer(text.data(), text.size(), pugi::parse_default, pugi::encoding_utf8);
  if (parsed.status != pugi::status_ok) {
    throw InvalidInput("line {}: not XML: {}", 1 + std::ranges::count(text.substr(0, parsed.offset), '\n'),
                       parsed.description());
  }
  const std::string_view root = document.document_element().name();
  if (root != "testsuites" && root != "testsuite") {
    throw InvalidInput("the root is {}, not testsuites or testsuite", Quoted(root));
  }
  return document;
}

}  // namespace

Rows ReadJunitXml(std::string_view text) {
  const pugi::xml_document document = ParseJunit(text);
  Rows rows;
  pugi::xml_node previous_suite;
  for (const pugi::xpath_node& test : document.select_nodes("/descendant::testcase")) {
    v1::Case row = ReadTestCase(test.node());
    const pugi::xml_node suite = test.node().parent();
    // pytest writes a try that its plugins repeat as if it had passed, just before the next.
    const bool is_repeat = std::exchange(previous_suite, suite) == suite && rows.back().result.name() == row.name() &&
                           rows.back().result.outcome() == v1::OUTCOME_PASS && IsPytests(suite);
    if (is_repeat && row.outcome() == v1::OUTCOME_PASS) row.set_status(std::string(kPassedOnRerun));
    (is_repeat ? rows.back() : rows.emplace_back()).result = std::move(row);
  }
  return rows;
}

bool IsJunitFailureCode(std::string_view text, int exit_code) {
  constexpr int kCTestsCode = 8;
  constexpr int kCatch3sCode = 42;
  constexpr int kHighestCode = 255;
  const pugi::xml_document document = ParseJunit(text);
  const pugi::xml_node suite = document.select_node("/descendant::testsuite").node();
  if (suite == document.document_element() && !suite.attribute("disabled").empty()) return exit_code == kCTestsCode;
  // Before version 3.8, Catch2 exits with its number of failed assertions.
  const int failed = suite.attribute("failures").as_int() + suite.attribute("errors").as_int();
  return Attribute(suite, "hostname") == "tbd" &&
         (exit_code == kCatch3sCode || exit_code == std::min(failed, kHighestCode));
}

}  // namespace harrow::results
