// JUnit XML, as pytest and its kin write it.

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>

#include <algorithm>
#include <pugixml.hpp>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/formats/results.h"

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

// For an import error the attribute says only "collection failure", and the traceback's last line has the cause.
std::string JunitMessage(const pugi::xml_node& problem) {
  const std::string message(Trimmed(problem.attribute("message").value()));
  const std::string_view body = Trimmed(problem.text().get());
  std::string_view last_line = body.substr(body.rfind('\n') + 1);
  if (last_line.starts_with("E ")) last_line = Trimmed(last_line.substr(1));
  if (message.empty()) return std::string(last_line);
  return message == "collection failure" ? fmt::format("{}: {}", message, last_line) : message;
}

v1::Case ReadTestCase(const pugi::xml_node& test) {
  v1::Case row;
  const std::string_view group = test.attribute("classname").value();
  const std::string_view name = test.attribute("name").value();
  row.set_name(group.empty() ? std::string(name) : fmt::format("{}::{}", group, name));
  if (double seconds = 0; absl::SimpleAtod(test.attribute("time").value(), &seconds)) row.set_seconds(seconds);
  // GoogleTest marks a disabled test with an attribute alone.
  row.set_outcome(std::string_view(test.attribute("status").value()) == "notrun" ? v1::OUTCOME_SKIP : v1::OUTCOME_PASS);
  for (const char* kind : {"failure", "error", "skipped"}) {
    const pugi::xml_node problem = test.child(kind);
    if (problem.empty()) continue;
    // An `error` is a fixture's or an import's, so the test's fault and not the farm's.
    row.set_outcome(std::string_view(kind) == "skipped" ? v1::OUTCOME_SKIP : v1::OUTCOME_FAIL);
    row.set_status(std::string_view(problem.attribute("type").value()) == "pytest.xfail" ? "xfail" : kind);
    row.set_message(JunitMessage(problem));
    break;
  }
  return row;
}

}  // namespace

Rows ReadJunitXml(std::string_view text) {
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
  Rows rows;
  for (const pugi::xpath_node& test : document.select_nodes("/descendant::testcase")) {
    rows.emplace_back().result = ReadTestCase(test.node());
  }
  return rows;
}

}  // namespace harrow::results
