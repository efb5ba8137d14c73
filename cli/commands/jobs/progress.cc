#include "cli/commands/jobs/progress.h"

#include <absl/strings/str_join.h>
#include <absl/time/clock.h>
#include <fmt/core.h>

#include <algorithm>

#include "cli/output/descriptions.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/words.h"

namespace harrow::cli {
namespace {

std::string CountsLine(const v1::Job& job) {
  const std::string counts = Counts(job.tally());
  const std::string total = AwaitsFirstList(job) ? "?" : std::to_string(job.tasks());
  const char* caveat = job.is_provisional() && !AwaitsFirstList(job) ? " by the last list" : "";
  return fmt::format("{}/{}{}{}", job.tally().finished(), total, caveat, counts.empty() ? "" : "  " + counts);
}

std::string EtaSuffix(const v1::Job& job) {
  const std::string time_to_go = TimeToGo(job);
  return time_to_go.empty() ? "" : "  ends " + time_to_go;
}

std::string Bar(const v1::Job& job) {
  constexpr size_t kWidth = 30;
  const size_t filled = kWidth * job.tally().finished() / std::max(job.tasks(), 1U);
  std::string bar;
  for (size_t i = 0; i < kWidth; ++i) bar += i < filled ? "█" : "░";
  return bar;
}

// What each busy device runs, and why the other runs wait.
Names Activities(const v1::Job& job, bool with_times) {
  Names lines;
  // Those that are overdue come first, since only the first few lines are shown.
  std::vector running(job.running().begin(), job.running().end());
  std::ranges::stable_partition(running, &v1::Attempt::is_overdue);
  for (const v1::Attempt& attempt : running) {
    const absl::Duration age = std::max(absl::ZeroDuration(), absl::Now() - FromProto(attempt.started_at()));
    lines.push_back(fmt::format("{}: {}{}", PlaceOf(attempt), Activity(attempt),
                                with_times ? "  " + HumanDuration(absl::Trunc(age, absl::Seconds(1))) : ""));
  }
  for (const v1::Run& run : job.runs()) {
    if (!IsFinal(run.state()) && !run.reason().empty()) lines.push_back(run.id() + ": " + run.reason());
  }
  return lines;
}

void KeepFirst(size_t count, Names& lines) {
  if (lines.size() <= count + 1) return;
  const size_t hidden = lines.size() - count;
  lines.resize(count);
  lines.push_back(fmt::format("and {} more", hidden));
}

}  // namespace

void Progress::Show(const v1::Job& job) { Err().IsTerminal() ? Redraw(job) : PrintPeriodically(job); }

void Progress::Clear() {
  if (lines_drawn_ > 0) Err().Print(fmt::format("\x1B[{}F\x1B[J", lines_drawn_));
  lines_drawn_ = 0;
}

void Progress::Redraw(const v1::Job& job) {
  // Nothing may wrap or scroll away, or Clear would miss it.
  const size_t width = std::max<size_t>(Err().Columns(), 10) - 1;
  Names activities = Activities(job, true);
  KeepFirst(std::max<size_t>(Err().Lines(), 5) - 4, activities);
  std::string frame =
      CutToWidth(fmt::format("{} {}  {}{}", Bar(job), CountsLine(job), Elapsed(job), EtaSuffix(job)), width) + '\n';
  for (const std::string& line : activities) {
    frame += Err().Painted(CutToWidth("  " + Printable(line), width), Colour::kDim) + '\n';
  }
  Clear();
  Err().Print(frame);
  lines_drawn_ = activities.size() + 1;
}

void Progress::PrintPeriodically(const v1::Job& job) {
  Names activities = Activities(job, false);
  KeepFirst(3, activities);
  // The forecast moves by itself, and is no news.
  const std::string line = CountsLine(job) + absl::StrJoin(activities, "; ");
  if (line == last_line_ || SteadyNow() - last_printed_ < absl::Seconds(10)) return;
  Note(fmt::format("{}{}  | {}", CountsLine(job), EtaSuffix(job), absl::StrJoin(activities, "; ")));
  last_line_ = line;
  last_printed_ = SteadyNow();
}

}  // namespace harrow::cli
