#include "common/model/words.h"

#include <absl/strings/ascii.h>
#include <google/protobuf/descriptor.h>

#include <algorithm>
#include <array>

#include "common/base/error.h"
#include "common/base/names.h"

namespace harrow {
namespace {

// "RESULT_FORMAT_", taken from the first value, which is always PREFIX_UNSPECIFIED.
std::string EnumPrefix(const google::protobuf::EnumDescriptor& type) {
  const std::string first(type.value(0)->name());
  return first.substr(0, first.rfind('_') + 1);
}

}  // namespace

std::vector<std::string> detail::WordsOf(const google::protobuf::EnumDescriptor& type) {
  std::vector<std::string> words(1);
  for (int i = 1; i < type.value_count(); ++i) {
    const auto& value = *type.value(i);
    words.resize(std::max<size_t>(words.size(), value.number() + 1));
    std::string& word = words[value.number()] = absl::AsciiStrToLower(value.name().substr(EnumPrefix(type).size()));
    if (&type == v1::ResultFormat_descriptor()) std::ranges::replace(word, '_', '-');
  }
  return words;
}

int detail::ParseWord(const google::protobuf::EnumDescriptor& type, std::string_view word) {
  std::vector<std::string> choices = WordsOf(type);
  const auto found = std::ranges::find(choices, absl::AsciiStrToLower(std::string(word)));
  if (found != choices.end()) return static_cast<int>(found - choices.begin());
  std::erase(choices, "");
  std::string noun = absl::AsciiStrToLower(EnumPrefix(type));
  noun.pop_back();
  std::ranges::replace(noun, '_', ' ');
  throw InvalidInput("{}", UnknownName(noun, word, choices));
}

std::string StatusWord(v1::Outcome outcome, const std::string& status) {
  const bool status_tells = outcome == v1::OUTCOME_PASS || outcome == v1::OUTCOME_FAIL || outcome == v1::OUTCOME_SKIP;
  return status.empty() || !status_tells ? Word(outcome) : status;
}

bool IsFailure(v1::Outcome outcome) {
  return outcome == v1::OUTCOME_FAIL || outcome == v1::OUTCOME_TIMEOUT || outcome == v1::OUTCOME_CRASH;
}

bool IsMissing(v1::Outcome outcome) { return outcome == v1::OUTCOME_ERROR || outcome == v1::OUTCOME_NOT_RUN; }

bool IsWorse(v1::Outcome a, v1::Outcome b) {
  static constexpr std::array kWorstFirst = {v1::OUTCOME_CRASH, v1::OUTCOME_TIMEOUT, v1::OUTCOME_FAIL,
                                             v1::OUTCOME_ERROR, v1::OUTCOME_NOT_RUN, v1::OUTCOME_PASS,
                                             v1::OUTCOME_SKIP};
  return std::ranges::find(kWorstFirst, a) < std::ranges::find(kWorstFirst, b);
}

bool IsFinal(v1::State state) { return state >= v1::STATE_PASSED; }

}  // namespace harrow
