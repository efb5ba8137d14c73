#include "common/base/yaml.h"

#include <absl/strings/numbers.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <functional>
#include <set>
#include <sstream>

#include "common/base/placeholders.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/base/user_file.h"

namespace harrow {
namespace {

constexpr size_t kMaxYamlBytes = size_t{4} << 20;
constexpr size_t kMaxYamlValues = 250'000;
constexpr int kMaxYamlDepth = 32;
constexpr size_t kMaxExpandedBytes = size_t{64} << 20;

std::string TooDeep() { return fmt::format("values are nested more than {} deep", kMaxYamlDepth); }

// The memory that a value can come to take: each comma-separated part may become an item, with the key.
size_t WeightOf(const std::string& key, const std::string& text) {
  return (1 + std::ranges::count(text, ',')) * (sizeof(Yaml) + key.size()) + text.size();
}

// A pass that keeps nothing, before yaml-cpp builds a graph that takes hundreds of bytes for each value.
class Survey : public YAML::EventHandler {
 public:
  using Refuse = std::function<void(const YAML::Mark&, const std::string&)>;

  explicit Survey(Refuse refuse) : refuse_(std::move(refuse)) {}

  void Run(const std::string& text) {
    // The scanner reads all that is in brackets before it reports the first value.
    CheckCount({}, std::ranges::count_if(text, [](char c) { return c == ',' || c == '[' || c == '{'; }));
    std::istringstream stream(text);
    for (YAML::Parser parser(stream); parser.HandleNextDocument(*this);) {
    }
  }

 private:
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  void OnDocumentStart(const YAML::Mark& mark) override {
    // At a stray comma, yaml-cpp finds empty documents without end.
    if (std::exchange(document_start_, mark.pos) == mark.pos) throw YAML::ParserException(mark, "a stray character");
  }
  void OnDocumentEnd() override {}

  void OnNull(const YAML::Mark& mark, Anchor /*anchor*/) override { Add(mark); }
  void OnAlias(const YAML::Mark& mark, Anchor /*anchor*/) override { Add(mark); }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, Anchor /*anchor*/,
                const std::string& /*text*/) override {
    Add(mark);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, Anchor /*anchor*/,
                       Style /*style*/) override {
    Open(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, Anchor /*anchor*/, Style /*style*/) override {
    Open(mark);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

  void Open(const YAML::Mark& mark) {
    Add(mark);
    ++depth_;
  }

  void Add(const YAML::Mark& mark) {
    if (depth_ > kMaxYamlDepth) refuse_(mark, TooDeep());
    CheckCount(mark, ++values_);
  }

  void CheckCount(const YAML::Mark& mark, size_t values) const {
    if (values <= kMaxYamlValues) return;
    refuse_(mark, fmt::format("the file has more than {} values; keep long lists in list files", kMaxYamlValues));
  }

  Refuse refuse_;
  int document_start_ = -1;
  int depth_ = 0;
  size_t values_ = 0;
};

}  // namespace

// Copies yaml-cpp's graph into a tree. Aliases can make that tree huge or endless, hence the limits.
class Yaml::Builder {
 public:
  explicit Builder(const std::string& file_name) : file_name_(std::make_shared<std::string>(file_name)) {}

  Yaml At(const YAML::Mark& mark) const {
    Yaml value;
    value.file_name_ = file_name_;
    value.line_ = std::max(mark.line, 0) + 1;
    return value;
  }

  // An entry takes its key's position: that is the line that a reader looks for.
  Yaml Build(const YAML::Node& node, const YAML::Mark& mark, const std::string& key, int depth) {
    Yaml value = At(mark);
    value.key_ = key;
    if (depth > kMaxYamlDepth) value.Fail(TooDeep());
    bytes_ += WeightOf(key, node.Scalar());
    if (bytes_ > kMaxExpandedBytes) {
      value.Fail(fmt::format("the file expands to more than {} MiB", kMaxExpandedBytes >> 20));
    }
    if (key.find('\0') != std::string::npos) value.Fail("a key cannot hold a NUL character");
    if (node.IsScalar()) {
      value.text_ = ValidUtf8(node.Scalar());
      if (value.text_.find('\0') != std::string::npos) value.Fail("a value cannot hold a NUL character");
    } else if (node.IsSequence()) {
      value.kind_ = Kind::kList;
      for (const YAML::Node& item : node) value.children_.push_back(Build(item, item.Mark(), key, depth + 1));
    } else if (node.IsMap()) {
      value.kind_ = Kind::kMap;
      value.children_ = BuildEntries(node, depth + 1);
    }
    return value;
  }

 private:
  std::vector<Yaml> BuildEntries(const YAML::Node& map, int depth) {
    std::vector<Yaml> entries;
    std::vector<Yaml> merged;
    std::set<std::string> keys;
    for (const auto& pair : map) {
      if (!pair.first.IsScalar()) At(map.Mark()).Fail("a key must be text; put a {{placeholder}} in quotes");
      Yaml entry = Build(pair.second, pair.first.Mark(), ValidUtf8(pair.first.Scalar()), depth);
      if (entry.key_ == "<<") {
        for (const Yaml& source : entry.IsMap() ? std::vector{entry} : entry.Items()) {
          std::ranges::move(source.Entries(), std::back_inserter(merged));
        }
      } else if (keys.insert(entry.key_).second) {
        entries.push_back(std::move(entry));
      } else {
        entry.Fail(fmt::format("{} is given twice; keep one", Quoted(entry.key_)));
      }
    }
    for (Yaml& entry : merged) {
      if (keys.insert(entry.key_).second) entries.push_back(std::move(entry));
    }
    return entries;
  }

  std::shared_ptr<const std::string> file_name_;
  size_t bytes_ = 0;
};

namespace {

// A slip of typing or pasting, if any. yaml-cpp would read it as something else, or blame another line.
std::string_view TypingFault(std::string_view line) {
  const std::string_view content = Trimmed(line);
  if (content.empty() || content.starts_with('#')) return "";
  if (line.starts_with("```")) return "this line is a Markdown fence, as text pasted from a page has; remove it";
  if (line.starts_with('\t')) return "this line is indented with a tab; YAML needs spaces";
  const bool is_in_indent = line.find("\u00A0") < static_cast<size_t>(content.data() - line.data());
  const bool is_after_key = line.substr(std::min(line.find(':'), line.size())).starts_with(":\u00A0");
  return is_in_indent || is_after_key
             ? "this line has a no-break space, as text pasted from a page does; type a plain one"
             : "";
}

}  // namespace

Yaml Yaml::Parse(std::string_view bytes, const std::string& file_name) {
  Builder builder(file_name);
  if (bytes.size() > kMaxYamlBytes) builder.At({}).Fail(fmt::format("the file is over {} MiB", kMaxYamlBytes >> 20));
  const std::string text = DecodeUserFile(bytes, file_name);
  // JSON may be indented as it likes.
  if (!Trimmed(text).starts_with('{')) {
    YAML::Mark mark;
    for (const std::string_view line : Split(text, '\n')) {
      if (const std::string_view fault = TypingFault(line); !fault.empty()) builder.At(mark).Fail(fault);
      ++mark.line;
    }
  }
  try {
    Survey([&](const YAML::Mark& mark, const std::string& message) { builder.At(mark).Fail(message); }).Run(text);
    std::vector<YAML::Node> documents = YAML::LoadAll(text);
    while (!documents.empty() && documents.back().IsNull()) documents.pop_back();
    if (documents.empty()) builder.At({}).Fail("the file is empty");
    if (documents.size() > 1) builder.At(documents[1].Mark()).Fail("a second document starts here; keep one per file");
    return builder.Build(documents[0], documents[0].Mark(), "", 0);
  } catch (const YAML::Exception& error) {
    builder.At(error.mark)
        .Fail(fmt::format("not valid YAML: {}; check the brackets, quotes and indentation here and just above",
                          Printable(error.msg)));
  }
}

const std::string& Yaml::Text() const {
  if (!IsText()) Fail(fmt::format("{} must be a single value, not a {}", Subject(), IsMap() ? "map" : "list"));
  return text_;
}

bool Yaml::Boolean() const {
  bool value = false;
  if (IsSet() && !absl::SimpleAtob(Text(), &value)) {
    Fail(fmt::format("{} must be true or false, not {}", Subject(), Quoted(text_)));
  }
  return value;
}

int Yaml::Integer(int min, int max) const {
  int value = 0;
  if (!absl::SimpleAtoi(Text(), &value) || value < min || value > max) {
    Fail(fmt::format("{} must be a whole number from {} to {}, not {}", Subject(), min, max, Quoted(text_)));
  }
  return value;
}

absl::Duration Yaml::Duration() const {
  const std::string& text = Text();
  return Blame([&] { return ParseDuration(text); });
}

std::vector<Yaml> Yaml::Arguments() const {
  if (IsMap()) Fail(fmt::format("{} must be a list, not a map", Subject()));
  std::vector<Yaml> items = children_;
  for (std::string& part : SplitCommas(text_)) items.push_back(WithText(std::move(part)));
  return items;
}

std::vector<Yaml> Yaml::Items() const {
  std::vector<Yaml> items = Arguments();
  std::erase_if(items, [](const Yaml& item) { return !item.IsSet(); });
  return items;
}

Names Yaml::Texts() const {
  Names texts;
  for (const Yaml& item : Items()) texts.push_back(item.Text());
  return texts;
}

void Yaml::ExpectMap() const {
  if (IsSet() && !IsMap()) Fail(fmt::format("{} must be a map of `key: value` pairs", Subject()));
}

std::vector<Yaml> Yaml::Entries() const {
  ExpectMap();
  return children_;
}

Yaml Yaml::operator[](std::string_view key) const {
  ExpectMap();
  const auto found = std::ranges::find(children_, key, &Yaml::key_);
  if (found != children_.end()) return *found;
  Yaml absent = WithText("");
  absent.key_ = key;
  return absent;
}

void Yaml::AllowKeys(const Names& keys) const {
  for (const Yaml& entry : Entries()) {
    if (std::ranges::find(keys, entry.key_) == keys.end()) entry.Fail(UnknownName("key", entry.key_, keys));
  }
}

Yaml Yaml::Filled(const Values& values) const {
  size_t bytes = 0;
  const std::function<Yaml(const Yaml&)> fill = [&](const Yaml& value) {
    for (const std::string& name : PlaceholdersIn(value.text_)) {
      if (const auto found = values.find(name); found != values.end()) bytes += WeightOf(value.key_, found->second);
      if (bytes <= kMaxExpandedBytes) continue;
      value.Fail(fmt::format("placeholders expand to more than {} MiB", kMaxExpandedBytes >> 20));
    }
    Yaml filled = value.WithText(value.Blame([&] { return FillPlaceholders(value.text_, values); }));
    filled.kind_ = value.kind_;
    for (const Yaml& child : value.children_) filled.children_.push_back(fill(child));
    return filled;
  };
  return fill(*this);
}

void Yaml::Fail(std::string_view message) const {
  constexpr size_t kMaxComplaintBytes = 3000;
  const std::string complaint = Shortened(message, kMaxComplaintBytes);
  // Not an InvalidInput, so that an outer Blame does not give it a second position.
  const bool has_file = file_name_ && !file_name_->empty();
  throw Error(absl::StatusCode::kInvalidArgument,
              has_file ? fmt::format("{}:{}: {}", *file_name_, line_, complaint) : complaint);
}

Yaml Yaml::WithText(std::string text) const {
  Yaml value;
  value.key_ = key_;
  value.text_ = std::move(text);
  value.file_name_ = file_name_;
  value.line_ = line_;
  return value;
}

std::string Yaml::Subject() const { return key_.empty() ? "the file" : Quoted(key_); }

}  // namespace harrow
