#include "common/formats/discovered_list.h"

#include <unordered_set>

#include "common/base/bounds.h"
#include "common/base/error.h"
#include "common/base/text.h"
#include "common/base/user_file.h"
#include "common/base/yaml.h"
#include "common/model/requirements.h"

namespace harrow {
namespace {

// It travels in one report.
constexpr size_t kMaxListBytes = size_t{8} << 20;

v1::ListedModel ParseListedModel(std::string_view line) {
  v1::ListedModel listed;
  if (!line.starts_with('{')) {
    listed.set_model(std::string(line));
    return listed;
  }
  const Yaml object = Yaml::Parse(line, "");
  object.AllowKeys({"model", "devices", "timeout", "variant", "lists"});
  if (!object["model"].IsSet()) throw InvalidInput("the object has no `model`");
  listed.set_model(object["model"].Text());
  const plan::Requirements asked = ParseRequirements(object);
  if (asked.has_devices()) listed.set_devices(asked.devices());
  if (asked.has_timeout_ms()) listed.set_timeout_ms(asked.timeout_ms());
  for (const Yaml& axis : object["variant"].Entries()) {
    v1::ValueList& values = (*listed.mutable_variant())[axis.key()];
    for (const std::string& value : axis.Texts()) values.add_values(value);
  }
  for (const std::string& list : object["lists"].Texts()) {
    CheckName("a list", list);
    listed.add_lists(list);
  }
  return listed;
}

}  // namespace

std::vector<v1::ListedModel> ParseDiscoveredList(std::string_view bytes) {
  if (bytes.size() > kMaxListBytes) throw InvalidInput("it is over {} MiB", kMaxListBytes >> 20);
  const std::string text = DecodeUserFile(bytes, "the list");
  std::vector<v1::ListedModel> list;
  std::unordered_set<std::string> seen;
  int number = 0;
  for (const std::string_view untrimmed : Split(text, '\n')) {
    ++number;
    const std::string_view line = Trimmed(untrimmed);
    if (line.empty() || line.starts_with('#')) continue;
    try {
      v1::ListedModel listed = ParseListedModel(line);
      CheckModelName(listed.model());
      const bool is_everywhere = listed.variant().empty() && listed.lists().empty();
      if (!is_everywhere || seen.insert(listed.model()).second) list.push_back(std::move(listed));
    } catch (const Error& error) {
      throw InvalidInput("line {}: {}", number, error.what());
    }
    CheckAtMost(kMaxDiscoveredModels, "models", list.size());
  }
  return list;
}

}  // namespace harrow
