#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "harrow/v1/types.pb.h"

// From a task's attempts, oldest first, to its result.
namespace harrow::verdict {

// How many attempts of one task, or of one host's prepare, may end in a transient error.
inline constexpr int kMaxTransientErrors = 3;

struct CaseOutcome {
  std::string name;
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
};

struct Attempt {
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  // An error that says nothing about the model.
  bool transient = false;
  // None if the attempt was lost or stopped.
  std::vector<CaseOutcome> cases;
};

struct Judgement {
  // The attempt that the task's result points to.
  size_t attempt = 0;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  // One for each case of that attempt.
  std::vector<v1::Verdict> cases;
};

// A failure is rerun `retries` times. Transient errors have a budget of their own.
bool WantsRerun(std::span<const Attempt> attempts, int retries);

// There must be at least one attempt.
Judgement Judge(std::span<const Attempt> attempts);

}  // namespace harrow::verdict
