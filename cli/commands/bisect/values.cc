#include "cli/commands/bisect/values.h"

#include <set>

#include "cli/arguments/standard_input.h"
#include "cli/commands/bisect/value_list.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/text.h"

namespace harrow::cli::bisect {

Names ValuesOf(const Arguments& arguments) {
  if (arguments.Has("--values") == arguments.Has("--values-from")) {
    throw InvalidInput("give the values in order, with either --values A,B,C or --values-from FILE");
  }
  Names values = arguments.List("--values");
  if (arguments.Has("--values-from")) {
    const std::string file = arguments.Text("--values-from");
    values = ParseValueList(file == "-" ? ReadStandardInput() : ReadFile(file), file == "-" ? "standard input" : file,
                            arguments.Text("--param"));
  }
  if (values.size() < 2) {
    throw InvalidInput("there is nothing to search among {}; give a good one, a bad one, and those between them",
                       Count(values.size(), "value"));
  }
  std::set<std::string_view> seen;
  for (const std::string& value : values) {
    if (Printable(value) != value) throw InvalidInput("the value {} has a control character; remove it", Quoted(value));
    if (!seen.insert(value).second) throw InvalidInput("the value {} is in the list twice; keep one", Quoted(value));
  }
  return values;
}

}  // namespace harrow::cli::bisect
