#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "harrow/v1/types.pb.h"

// The result formats. A reader that cannot understand a file names the place: in an InvalidInput, or in a case with the
// outcome `error` if it has rows to keep.
namespace harrow::results {

using Cases = std::vector<v1::Case>;
using Redact = std::function<std::string(std::string_view)>;

// What the file that a task wrote says about `model`. Texts are valid UTF-8 of bounded length, metrics are finite,
// and of the rows that share a case's name the worst is kept. `redact` sees each text before it is cut short.
Cases Read(v1::ResultFormat format, std::string_view bytes, const std::string& model, const Redact& redact);

// What to call the file, for harnesses that go by the extension.
std::string FileName(v1::ResultFormat format);

Cases ReadHarrowJsonl(std::string_view text);
Cases ReadJunitXml(std::string_view text);
// These two formats can hold other models' rows too.
Cases ReadDynamoCsv(std::string_view text, const std::string& model);
Cases ReadE2esharkJson(std::string_view text, const std::string& model);

}  // namespace harrow::results
