// The fuzz targets on seeded mutations of their seeds, and round trips of generated values.

#include <absl/strings/escaping.h>

#include <algorithm>
#include <array>
#include <nlohmann/json.hpp>
#include <random>

#include "common/base/text.h"
#include "common/base/yaml.h"
#include "common/formats/results.h"
#include "common/model/model_list.h"
#include "tests/fuzz/target.h"
#include "tests/unit/catch.h"

namespace harrow {
namespace {

// The standard fixes this engine's output but not its distributions', so a seed means the same everywhere.
class Inputs {
 public:
  explicit Inputs(unsigned seed) : engine_(seed) {}

  size_t Below(size_t bound) { return engine_() % bound; }

  template <typename Choices>
  std::string OneOf(const Choices& choices) {
    return std::string(choices[Below(choices.size())]);
  }

  // What means something to one format or another.
  std::string AwkwardText() {
    static constexpr auto kPieces = std::to_array<std::string_view>(
        {"a", "7", " ",  ",", ";", ":", "\t", "\n", "\"", "'", "\\", "#",      "=",     "|",   "<",     "&",   "*",
         "-", "/", "..", "[", "]", "{", "}",  "{{", "}}", "é", "😀", "\u00A0", "\x1B[", "NaN", "1e999", "null"});
    std::string text;
    for (size_t pieces = 1 + Below(4); pieces > 0; --pieces) text += OneOf(kPieces);
    return text;
  }

  std::string Mutated(std::string text) {
    for (size_t edits = 1 + Below(3); edits > 0; --edits) {
      const size_t at = Below(text.size() + 1);
      const size_t length = 1 + Below(12);
      switch (Below(5)) {
        case 0: text.erase(at, length); break;
        case 1: text.replace(at, 1, 1, static_cast<char>(Below(256))); break;
        case 2: text.insert(at, text.substr(Below(text.size() + 1), length * 3)); break;
        case 3: text.resize(at); break;
        default: text.insert(at, AwkwardText());
      }
    }
    return text;
  }

 private:
  std::mt19937 engine_;
};

const fuzz::Target& TargetNamed(std::string_view name) {
  const auto found = std::ranges::find(fuzz::AllTargets(), name, &fuzz::Target::name);
  REQUIRE(found != fuzz::AllTargets().end());
  return *found;
}

TEST_CASE("every parser keeps its properties on mutations of its seeds") {
  constexpr unsigned kMutations = 400;
  for (const fuzz::Target& target : fuzz::AllTargets()) {
    INFO(target.name);
    for (const std::string& seed : target.seeds) CHECK(fuzz::Check(target, seed));
    Inputs inputs(1);
    for (unsigned i = 0; i < kMutations; ++i) {
      const std::string input = inputs.Mutated(inputs.OneOf(target.seeds));
      INFO(absl::CHexEscape(input));
      REQUIRE_NOTHROW(fuzz::Check(target, input));
    }
  }
}

TEST_CASE("inputs that once broke a parser") {
  const std::vector<std::pair<std::string, std::string>> inputs = {
      {"text", "\x1B[1é"},
      {"signature", "m\n\x1B[😀"},
      {"yaml", ","},
      {"yaml", "a: b\n---\n,"},
      {"yaml", R"("\0": a)"},
      {"address", "a\n:1"},
      {"address", "127.example.org:1"},
      {"xpu-smi", R"({"device_id": 0, "a": )" + std::string(200'000, '[') + std::string(200'000, ']') + "}"},
  };
  for (const auto& [target, input] : inputs) {
    INFO(target << ": " << Quoted(input));
    CHECK_NOTHROW(fuzz::Check(TargetNamed(target), input));
  }
}

TEST_CASE("a model list reads the same however it is laid out") {
  Inputs inputs(2);
  for (int round = 0; round < 300; ++round) {
    const std::string separator = inputs.OneOf(Names{",", ";", "\t", " , "});
    const std::string line_end = inputs.OneOf(Names{"\n", "\r\n", "  \n\n", " # why\n", "\n# a note\n"});
    const std::string quote = inputs.OneOf(Names{"", "\""});
    std::string file =
        inputs.OneOf(Names{"", "\uFEFF"}) + inputs.OneOf(Names{"", "Name\n", "Nightly models\n\nmodel\n"});
    Names models;
    for (size_t i = 0, count = 1 + inputs.Below(8); i < count; ++i) {
      models.push_back(fmt::format("{}{}", inputs.OneOf(Names{"bert", "org/gpt-", "é_", "1.", "a#"}), i));
      const std::string batch = inputs.Below(2) == 0 ? "" : separator + "16";
      file += fmt::format("{0}{1}{0}{2}{3}", quote, models.back(), batch, line_end);
    }
    INFO(file);
    REQUIRE(ParseModelList(file, "models.txt") == models);
  }
}

TEST_CASE("any text that is written as JSON comes back from a job file and from a result file") {
  Inputs inputs(3);
  for (int round = 0; round < 500; ++round) {
    const std::string text = inputs.AwkwardText() + inputs.AwkwardText();
    const std::string row = nlohmann::json{{"outcome", "fail"}, {"message", text}}.dump();
    INFO(row);
    REQUIRE(Yaml::Parse(row, "job.json")["message"].Text() == text);
    REQUIRE(results::ReadAll(v1::RESULT_FORMAT_HARROW_JSONL, row).at(0).result.message() == text);
  }
}

TEST_CASE("a placeholder's value is never read as YAML or for placeholders") {
  const Yaml file = Yaml::Parse("a: ['<{{x}}>']", "job.yaml");
  Inputs inputs(4);
  for (int round = 0; round < 500; ++round) {
    const std::string value = inputs.AwkwardText() + "{{x}}";
    REQUIRE(file.Filled({{"x", value}})["a"].Texts() == Names{"<" + value + ">"});
  }
}

}  // namespace
}  // namespace harrow
