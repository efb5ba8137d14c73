#pragma once

#include <google/protobuf/generated_enum_reflection.h>

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "harrow/v1/types.pb.h"

// The API's enums as people write them: OUTCOME_NOT_RUN is `not_run`, and RESULT_FORMAT_EXIT_CODE is `exit-code`.
namespace harrow {

namespace detail {

// By number. Unspecified and unused numbers have an empty word.
std::vector<std::string> WordsOf(const google::protobuf::EnumDescriptor& type);
int ParseWord(const google::protobuf::EnumDescriptor& type, std::string_view word);

template <typename Enum>
const std::vector<std::string>& WordsOf() {
  static const std::vector<std::string> kWords = WordsOf(*google::protobuf::GetEnumDescriptor<Enum>());
  return kWords;
}

}  // namespace detail

// Empty for the unspecified value.
template <typename Enum>
std::string Word(Enum value) {
  const std::vector<std::string>& words = detail::WordsOf<Enum>();
  return value >= 0 && value < std::ssize(words) ? words[value] : "";
}

// The inverse of Word, in any letter case. An unknown word is refused with the choices.
template <typename Enum>
Enum ParseWord(std::string_view word) {
  const std::vector<std::string>& words = detail::WordsOf<Enum>();
  const auto exact = std::ranges::find(words, word);
  if (exact != words.end()) return static_cast<Enum>(exact - words.begin());
  return static_cast<Enum>(detail::ParseWord(*google::protobuf::GetEnumDescriptor<Enum>(), word));
}

// The harness's word, unless it has none or the process overtook it by dying.
std::string StatusWord(v1::Outcome outcome, const std::string& status);

// Whether the outcome counts against the model.
bool IsFailure(v1::Outcome outcome);

// Whether nothing was learned about it.
bool IsMissing(v1::Outcome outcome);
// Whether `a` deserves attention before `b`. A pass outranks a skip, so a task is a skip only if all its cases are.
bool IsWorse(v1::Outcome a, v1::Outcome b);

bool IsFinal(v1::State state);

}  // namespace harrow
