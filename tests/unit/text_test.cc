#include "common/base/text.h"

#include "common/base/files.h"
#include "common/base/paths.h"
#include "common/base/placeholders.h"
#include "common/base/times.h"
#include "common/base/yaml.h"
#include "tests/unit/catch.h"

namespace harrow {

TEST_CASE("bytes that are not UTF-8 are replaced, and the rest is kept") {
  CHECK(ValidUtf8("naïve 模型 🙂") == "naïve 模型 🙂");
  CHECK(ValidUtf8("a\xFFz") == "a\uFFFDz");
  CHECK(ValidUtf8("\xC0\x80") == "\uFFFD\uFFFD");
  CHECK(ValidUtf8("\xED\xA0\x80") == "\uFFFD\uFFFD\uFFFD");
  CHECK(ValidUtf8("\xE6\xA8") == "\uFFFD\uFFFD");
}

TEST_CASE("a text is never cut inside a character") {
  CHECK(Shortened("模型模型", 12) == "模型模型");
  CHECK(Shortened("模型模型", 11) == "模型…");
}

TEST_CASE("nothing that steers a terminal is printable") {
  CHECK(Printable("\x1B[31mred\x1B[0m\nnext\u009B") == "red next ");
}

TEST_CASE("a placeholder's value is not read for placeholders") {
  const Values values = {{"a", "{{b}}"}, {"b", "x"}};
  CHECK(FillPlaceholders("{{a}}-{{ b }}", values) == "{{b}}-x");
  CHECK(FillPlaceholders(R"({"k": {"j": {{b}}}})", values) == R"({"k": {"j": x}})");
  CHECK(RefusalOf([&] {
          FillPlaceholders("{{aa}}", values);
        }).starts_with("unknown placeholder 'aa'; did you mean 'a'?"));
}

TEST_CASE("durations need a unit and a sane size") {
  CHECK(ParseDuration("1h30m") == absl::Minutes(90));
  for (const char* text : {"90", "0s", "-1s", "inf", "", "soon"}) CHECK_THROWS(ParseDuration(text));
  CHECK(HumanDuration(absl::Milliseconds(1450)) == "1.4s");
  CHECK(HumanDuration(absl::Seconds(185)) == "3m05s");
}

TEST_CASE("no name can leave its folder") {
  CHECK(IsContainedPath("a/..b/c"));
  for (const char* path : {"", "/a", "a/../b", "..", "a//b", "./a"}) CHECK_FALSE(IsContainedPath(path));
  CHECK(PathComponent("../a%") == "%2E.%2Fa%25");
  CHECK(PathComponent(std::string(900, 'x') + 'a') != PathComponent(std::string(900, 'x') + 'b'));
}

TEST_CASE("YAML scalars stay as they were written, and merged keys give way") {
  const Yaml file = Yaml::Parse("base: &base {a: 1.10, b: no}\nrun: {<<: *base, b: 010}", "f.yaml");
  CHECK(file["run"]["a"].Text() == "1.10");
  CHECK(file["base"]["b"].Text() == "no");
  CHECK(file["run"]["b"].Text() == "010");
}

TEST_CASE("YAML aliases cannot blow up") {
  std::string text = "k0: &k0 [x, x, x, x, x, x, x, x]\n";
  for (int i = 1; i < 12; ++i) {
    text += fmt::format("k{0}: &k{0} [*k{1}, *k{1}, *k{1}, *k{1}, *k{1}, *k{1}]\n", i, i - 1);
  }
  CHECK(RefusalOf([&] { Yaml::Parse(text, "f.yaml"); }).ends_with("expands to more than 64 MiB"));
}

}  // namespace harrow
