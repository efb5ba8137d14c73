#include "common/model/requirements.h"

#include <fnmatch.h>

#include <algorithm>

#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow {
namespace {

constexpr int kMaxDevices = 1024;
constexpr uint64_t kMib = uint64_t{1} << 20;
constexpr uint64_t kMaxCardBytes = uint64_t{1} << 44;

void ParseCardMemory(const Yaml& written, plan::Requirements& requirements) {
  const std::string& text = written.Text();
  if (text == "all" || text == "learn") {
    requirements.set_sharing(text == "all" ? plan::Requirements::SHARING_NONE : plan::Requirements::SHARING_LEARNED);
    return;
  }
  if (text.find_first_of("0123456789") == std::string::npos) {
    written.Fail(fmt::format("card_memory is `all`, `learn` or a size such as 9GiB, not {}", Quoted(text)));
  }
  const uint64_t bytes = written.Blame([&] { return ParseSize(text); });
  if (bytes < kMib || bytes > kMaxCardBytes) {
    written.Fail(fmt::format("a size for card_memory is from 1MiB to 16TiB, not {}", Quoted(text)));
  }
  requirements.set_sharing(plan::Requirements::SHARING_DECLARED);
  requirements.set_card_mib((bytes + kMib - 1) / kMib);
}

uint64_t ParseMemoryLimit(const Yaml& written) {
  const std::string& size = written.Text();
  const uint64_t bytes = written.Blame([&] { return ParseSize(size); });
  if (bytes < kMib) {
    written.Fail("no process runs in less than 1MiB; raise `memory_limit`, or leave it out to have none");
  }
  return bytes;
}

plan::Requirements OwnRequirements(const plan::SuiteSpec& suite) {
  plan::Requirements requirements;
  requirements.set_devices(1);
  requirements.set_sharing(plan::Requirements::SHARING_NONE);
  requirements.set_timeout_ms(absl::ToInt64Milliseconds(FromProto(suite.timeout())));
  requirements.set_memory_limit_bytes(suite.memory_limit_bytes());
  requirements.MergeFrom(suite.requirements());
  return requirements;
}

}  // namespace

plan::Requirements ParseRequirements(const Yaml& map) {
  plan::Requirements requirements;
  if (const Yaml devices = map["devices"]; devices.IsSet()) requirements.set_devices(devices.Integer(1, kMaxDevices));
  if (const Yaml memory = map["card_memory"]; memory.IsSet()) ParseCardMemory(memory, requirements);
  if (const Yaml timeout = map["timeout"]; timeout.IsSet()) {
    requirements.set_timeout_ms(absl::ToInt64Milliseconds(timeout.Duration()));
  }
  if (const Yaml limit = map["memory_limit"]; limit.IsSet()) {
    requirements.set_memory_limit_bytes(ParseMemoryLimit(limit));
  }
  return requirements;
}

// By name too, since one such as test_add[1] is no glob for itself.
bool Covers(const plan::SuiteSpec::Override& entry, const std::string& model) {
  return entry.models() == model || fnmatch(entry.models().c_str(), model.c_str(), 0) == 0;
}

plan::Requirements RequirementsOf(const plan::SuiteSpec& suite, const std::string& model,
                                  const plan::Requirements& listed) {
  plan::Requirements requirements = OwnRequirements(suite);
  requirements.MergeFrom(listed);
  for (const plan::SuiteSpec::Override& entry : suite.overrides()) {
    if (Covers(entry, model)) requirements.MergeFrom(entry.requirements());
  }
  if (requirements.sharing() != plan::Requirements::SHARING_DECLARED) requirements.clear_card_mib();
  return requirements;
}

void AddRequirements(const plan::Requirements& of_run, plan::SuiteSpec& suite) {
  suite.mutable_requirements()->MergeFrom(of_run);
}

absl::Duration LongestTimeout(const plan::SuiteSpec& suite) {
  uint64_t longest = OwnRequirements(suite).timeout_ms();
  for (const auto& entry : suite.overrides()) longest = std::max(longest, entry.requirements().timeout_ms());
  return absl::Milliseconds(longest);
}

}  // namespace harrow
