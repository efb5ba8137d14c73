#pragma once

#include <absl/time/time.h>

#include <string>

#include "harrow/v1/farm.pb.h"

namespace harrow::cli {

// Shows a running job on standard error: on a terminal, a bar and a line for each busy device, redrawn in place;
// elsewhere, a line now and then.
class Progress {
 public:
  ~Progress() { Clear(); }

  void Show(const v1::Job& job);
  // Makes way for other output. The next Show draws again.
  void Clear();

 private:
  void Redraw(const v1::Job& job);
  void PrintPeriodically(const v1::Job& job);

  size_t lines_drawn_ = 0;
  std::string last_line_;
  absl::Time last_printed_ = absl::InfinitePast();
};

}  // namespace harrow::cli
