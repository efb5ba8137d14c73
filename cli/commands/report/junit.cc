#include "cli/commands/report/junit.h"

#include <absl/strings/str_join.h>
#include <absl/time/time.h>
#include <fmt/core.h>

#include <pugixml.hpp>
#include <sstream>

#include "cli/commands/report/markup.h"
#include "cli/output/descriptions.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/variant.h"
#include "common/model/words.h"

namespace harrow::cli::report {
namespace {

void SetAttribute(pugi::xml_node node, const char* name, std::string_view value) {
  node.append_attribute(name) = XmlSafe(value).c_str();
}

// The child that a test case gets. Empty for a plain pass.
std::string ElementFor(const v1::Result& result, v1::Gate gate) {
  const v1::Verdict verdict = result.verdict();
  const bool passed = result.outcome() == v1::OUTCOME_PASS;
  if (verdict == v1::VERDICT_MISSING) return "error";
  if (verdict == v1::VERDICT_NEW_FAILURE || verdict == v1::VERDICT_SLOWER) return "failure";
  if (gate == v1::GATE_STRICT && (!passed || verdict == v1::VERDICT_FLAKY)) return "failure";
  if (!passed) return "skipped";
  // Maven Surefire's, which readers either show or pass over.
  return verdict == v1::VERDICT_FLAKY ? "flakyFailure" : "";
}

std::string Explanation(const v1::Result& result) {
  Names parts;
  const v1::Verdict verdict = result.verdict();
  if (verdict == v1::VERDICT_KNOWN_FAILURE) parts.emplace_back("known failure");
  if (verdict == v1::VERDICT_FLAKY || verdict == v1::VERDICT_SLOWER) parts.push_back(Word(verdict));
  if (result.outcome() != v1::OUTCOME_PASS) parts.push_back(StatusAndMessage(result));
  if (!result.note().empty()) parts.push_back(result.note());
  return absl::StrJoin(parts, "; ");
}

// Readers take the dots of a class name for packages, and tell test cases apart by class name and name.
std::string ClassName(const Report& report, const Group& group) {
  Names parts = {group.suite->name()};
  if (report.RunsOverlap()) parts.insert(parts.begin(), group.run->id());
  if (!group.variant.empty()) parts.push_back(FormatVariant(group.variant));
  return absl::StrJoin(parts, ".");
}

void AddTestCase(pugi::xml_node suite, const Report& report, const Group& group, const v1::Result& result) {
  pugi::xml_node test = suite.append_child("testcase");
  SetAttribute(test, "classname", suite.attribute("name").value());
  SetAttribute(test, "name", CaseName(result));
  SetAttribute(test, "time", fmt::format("{:.3f}", result.seconds()));
  const std::string element = ElementFor(result, group.run->gate());
  if (element.empty()) return;
  const pugi::xml_node problem = test.append_child(element.c_str());
  std::string text = Explanation(result);
  SetAttribute(problem, "message", Shortened(Printable(text), 500));
  if (element == "skipped") return;
  SetAttribute(problem, "type", Word(result.verdict()));
  if (!result.agent().empty()) {
    text += "\n\n" + LogCommand(report.job(), result);
  }
  problem.text() = XmlSafe(text).c_str();
}

struct TestCounts {
  size_t tests = 0;
  size_t failures = 0;
  size_t errors = 0;
  size_t skipped = 0;
  double seconds = 0;

  void AddSuite(const pugi::xml_node& suite) {
    for (const pugi::xml_node& test : suite.children("testcase")) {
      const std::string_view element = test.first_child().name();
      ++tests;
      failures += element == "failure" ? 1 : 0;
      errors += element == "error" ? 1 : 0;
      skipped += element == "skipped" ? 1 : 0;
      seconds += test.attribute("time").as_double();
    }
  }
};

// Of a suite, or of all the suites in the root.
TestCounts CountTests(const pugi::xml_node& node) {
  TestCounts counts;
  counts.AddSuite(node);
  for (const pugi::xml_node& suite : node.children("testsuite")) counts.AddSuite(suite);
  return counts;
}

void SetCounts(pugi::xml_node node) {
  const TestCounts counts = CountTests(node);
  node.append_attribute("tests") = counts.tests;
  node.append_attribute("failures") = counts.failures;
  node.append_attribute("errors") = counts.errors;
  node.append_attribute("skipped") = counts.skipped;
  SetAttribute(node, "time", fmt::format("{:.3f}", counts.seconds));
}

pugi::xml_node AddTestSuite(pugi::xml_node root, const Report& report, const std::string& name) {
  pugi::xml_node suite = root.append_child("testsuite");
  SetAttribute(suite, "name", name);
  SetAttribute(suite, "timestamp",
               absl::FormatTime("%Y-%m-%dT%H:%M:%S", FromProto(report.job().submitted_at()), absl::UTCTimeZone()));
  pugi::xml_node properties = suite.append_child("properties");
  const auto add = [&](std::string_view key, std::string_view value) {
    const pugi::xml_node property = properties.append_child("property");
    SetAttribute(property, "name", key);
    SetAttribute(property, "value", value);
  };
  add("job", report.Id());
  add("state", Word(report.job().state()));
  if (report.job().lost() > 0) add("lost", std::to_string(report.job().lost()));
  if (const Names caveats = report.Caveats(); !caveats.empty()) add("note", absl::StrJoin(caveats, " "));
  return suite;
}

// A job that has not passed must not read as green, even if none of its cases is to blame.
void AddJobAsError(pugi::xml_node root, const Report& report) {
  const v1::Job& job = report.job();
  const TestCounts counts = CountTests(root);
  const bool is_red = counts.failures + counts.errors > 0;
  if (IsFinal(job.state()) && (job.state() == v1::STATE_PASSED || is_red || !report.FilterOptions().empty())) return;
  pugi::xml_node suite = AddTestSuite(root, report, "harrow");
  pugi::xml_node test = suite.append_child("testcase");
  SetAttribute(test, "classname", "harrow");
  SetAttribute(test, "name", "job");
  const pugi::xml_node error = test.append_child("error");
  SetAttribute(error, "message",
               IsFinal(job.state()) ? fmt::format("Job {} {}", job.id(), report.Ending()) : report.Caveats().front());
  SetAttribute(error, "type", Word(job.state()));
  SetCounts(suite);
}

}  // namespace

std::string Junit(const Report& report) {
  pugi::xml_document document;
  const pugi::xml_node declaration = document.append_child(pugi::node_declaration);
  SetAttribute(declaration, "version", "1.0");
  SetAttribute(declaration, "encoding", "UTF-8");
  const pugi::xml_node root = document.append_child("testsuites");
  SetAttribute(root, "name", report.job().name());
  for (const Group& group : report.groups()) {
    const pugi::xml_node suite = AddTestSuite(root, report, ClassName(report, group));
    for (const v1::Result& result : group.results) AddTestCase(suite, report, group, result);
    SetCounts(suite);
  }
  AddJobAsError(root, report);
  SetCounts(root);
  std::ostringstream text;
  document.save(text, "  ");
  return std::move(text).str();
}

}  // namespace harrow::cli::report
