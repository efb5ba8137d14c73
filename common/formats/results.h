#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harrow/v1/types.pb.h"

// The result formats. A reader that cannot understand a file names the place: in an InvalidInput, or in a case with the
// outcome `error` if it has rows to keep.
namespace harrow::results {

using Cases = std::vector<v1::Case>;
using Redact = std::function<std::string(std::string_view)>;

struct Row {
  // Empty if the file does not say.
  std::string model;
  v1::Case result;
  // Where files were joined into this one, the name of the row's own.
  std::string origin;
};
using Rows = std::vector<Row>;

// What the file that a task wrote says about `model`. Texts are valid UTF-8 of bounded length, metrics are finite,
// and of the rows that share a case's name the worst is kept. `redact` sees each text before it is cut short.
Cases Read(v1::ResultFormat format, std::string_view bytes, const std::string& model, const Redact& redact);

// The same for a batch, whose file is harrow-jsonl. Each case has its `model`.
Cases ReadBatch(std::string_view bytes, const Redact& redact);

// Every row of a file that was made elsewhere, repeated ones included, within the same bounds. It is all or nothing.
Rows ReadAll(v1::ResultFormat format, std::string_view bytes);

// Whether this is how the file's producer exits when it ran to its end, and cases failed. Read must have taken the
// file.
bool IsFailureCode(v1::ResultFormat format, std::string_view bytes, int exit_code);

// What to call the file, for harnesses that go by the extension.
std::string FileName(v1::ResultFormat format);

// The model whose task wrote the file, so that faults in other models' rows do not matter. Without one, all rows do.
using OnlyModel = std::optional<std::string_view>;

Rows ReadHarrowJsonl(std::string_view text, OnlyModel only);
Rows ReadJunitXml(std::string_view text);
bool IsJunitFailureCode(std::string_view text, int exit_code);
Rows ReadDynamoCsv(std::string_view text, OnlyModel only);
Rows ReadE2esharkJson(std::string_view text, OnlyModel only);

// What e2eshark's `exit_status`, `time_ms` and `error` say. Its Markdown summary has the same words.
v1::Case E2esharkCase(std::string_view status, std::string_view time, std::string_view error);

}  // namespace harrow::results
