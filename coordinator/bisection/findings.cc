#include "coordinator/bisection/findings.h"

#include <fmt/core.h>

#include "common/base/text.h"
#include "common/model/project.h"

namespace harrow::bisection {
namespace {

void Conclude(storage::v1::Search& search) {
  search.set_is_concluded(true);
  search.mutable_shown()->set_is_running(false);
}

}  // namespace

std::string ShortCommit(const std::string& commit) { return IsCommit(commit) ? commit.substr(0, 12) : commit; }

void TellProgress(storage::v1::Search& search, std::string_view progress) {
  v1::Search& shown = *search.mutable_shown();
  const char* noun = shown.verdict() == v1::VERDICT_SLOWER ? "slowdown" : "failure";
  shown.set_summary(fmt::format("{}: {}", Count(shown.results(), noun), progress));
}

void TellCulprit(storage::v1::Search& search) {
  const v1::Search& shown = search.shown();
  std::string finding = fmt::format("commit {} ({})", ShortCommit(shown.culprit().id()), shown.culprit().subject());
  if (search.change() != 0) finding += fmt::format(", {} {:+.0f}%", shown.metric(), 100 * search.change());
  if (shown.confirmed() < shown.results()) finding += fmt::format(", confirmed for {} of them", shown.confirmed());
  TellProgress(search, finding);
}

void ConcludeWithCulprit(storage::v1::Search& search) {
  Conclude(search);
  TellCulprit(search);
}

void ConcludeWithoutCulprit(storage::v1::Search& search, std::string_view reason) {
  Conclude(search);
  TellProgress(search, fmt::format("no culprit, as {}", reason));
}

}  // namespace harrow::bisection
