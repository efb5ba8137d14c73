#pragma once

#include <absl/time/time.h>

#include <cstddef>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "common/base/names.h"
#include "coordinator/verdict/case.h"
#include "coordinator/verdict/slowdown.h"

// From a task's attempts, oldest first, to its result.
namespace harrow::verdict {

// How many attempts of one task, or of one host's prepare, the agent may fail to carry out. For exit code 75, see
// NextTry.
inline constexpr int kMaxTransientErrors = 3;
// Attempts that went down with their host have a budget of their own, since any of the host's tasks may have been the
// cause. After the first number a task runs alone, and after the second it is stopped.
inline constexpr int kLossesBeforeAlone = 2;
inline constexpr int kMaxLosses = 4;
// Attempts whose host was taken away are nobody's fault. The limit is for a task that outlasts every allocation.
inline constexpr int kMaxWithdrawals = 10;

// How much of its task an attempt ran.
enum class Extent : std::uint8_t {
  kWhole,
  // Every case, in a process that ran other tasks too.
  kGrouped,
  // Every case, but spread over several processes.
  kSliced,
  // Only cases that had failed.
  kChosenCases,
};

struct Attempt {
  v1::Outcome outcome = v1::OUTCOME_UNSPECIFIED;
  // An error that says nothing about the model.
  bool transient = false;
  // None if the attempt was lost or stopped.
  std::vector<v1::Case> cases;
  // "agent/device"
  std::string place;
  // A transient error that its host's death caused.
  bool is_lost = false;
  // One that came of its agent being stopped or removed.
  bool is_withdrawn = false;
  // One that exited with 75, and when.
  std::optional<absl::Time> asked_to_try_again_at;
  // Each as "agent/device", and only if it had several.
  Names devices;
  Extent extent = Extent::kWhole;
};

struct Judgement {
  // The attempt that the task's result points to.
  size_t attempt = 0;
  v1::Verdict verdict = v1::VERDICT_UNSPECIFIED;
  // One for each case of that attempt.
  std::vector<Assessment> cases;
  // For a task that was known to die, and has no unnamed case to say that it no longer does.
  std::optional<Assessment> recovery;
  // The signatures of new failures that a rerun repeated, and of failures that one did not.
  std::set<std::string> confirmed;
  std::set<std::string> flaked;
  // What a case does depends on those before it, so the task must not be sliced.
  bool needs_its_order = false;
};

// An unexpected failure is rerun `retries` times, and a slowdown that no pairs can confirm, once. Transient errors have
// a budget of their own. A task on several devices goes on while each rerun clears some of those that all its failures
// had. Whatever `retries` is, a failure that the cases around it may explain is tried in the whole task by itself.
bool WantsRerun(std::span<const Attempt> attempts, int retries, absl::Duration try_again_for,
                const Background& background, const MetricJudgement& metrics = {});

// The only cases that this rerun need have, in a suite that can select them. None if it must have all.
Names CasesToRerun(std::span<const Attempt> attempts, int retries, const Background& background);

// There must be at least one attempt.
Judgement Judge(std::span<const Attempt> attempts, const Background& background, MetricJudgement metrics = {});

// The one that deserves attention first.
v1::Verdict Worse(v1::Verdict a, v1::Verdict b);

}  // namespace harrow::verdict
