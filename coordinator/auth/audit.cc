#include "coordinator/auth/audit.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>
#include <set>

#include "common/base/text.h"
#include "common/base/times.h"

namespace harrow::auth {
namespace {

using Field = google::protobuf::FieldDescriptor;
using google::protobuf::Message;

constexpr size_t kMaxSummaryBytes = 1000;
constexpr std::array kSubjectFields = {"agent", "device", "suite", "name", "job"};
constexpr std::array kQuotedFields = {"reason",    "cron",       "time_zone", "file_name", "job_name",
                                      "job_names", "submitters", "secrets",   "partition", "cause"};

bool IsFieldAmong(const auto& names, const Field& field) { return std::ranges::count(names, field.name()) > 0; }

// Empty if the message has no such text.
std::string TextField(const Message& message, const std::string& name) {
  const Field* field = message.GetDescriptor()->FindFieldByName(name);
  const bool is_text = field != nullptr && field->type() == Field::TYPE_STRING && !field->is_repeated();
  return is_text ? message.GetReflection()->GetString(message, field) : "";
}

// Labels whole, params and folders by name, a command by its program, and anything else by its length.
std::string SummaryOfList(const Message& message, const Field& field) {
  const auto& reflection = *message.GetReflection();
  const int size = reflection.FieldSize(message, &field);
  if (field.name() == "command") return reflection.GetRepeatedString(message, &field, 0);
  std::set<std::string> items;
  for (int i = 0; i < size; ++i) {
    if (field.is_map()) {
      const Message& entry = reflection.GetRepeatedMessage(message, &field, i);
      if (field.name() == "labels") items.insert(TextField(entry, "key") + '=' + TextField(entry, "value"));
      if (field.name() == "params" || field.name() == "folders") items.insert(TextField(entry, "key"));
    } else if (field.type() == Field::TYPE_STRING && IsFieldAmong(kQuotedFields, field)) {
      items.insert(reflection.GetRepeatedString(message, &field, i));
    }
  }
  return items.empty() ? std::to_string(size) : absl::StrJoin(items, ",");
}

// Empty for a field that is not to be shown.
std::string SummaryOfField(const Message& message, const Field& field) {
  const auto& reflection = *message.GetReflection();
  if (field.is_repeated()) return SummaryOfList(message, field);
  if (field.type() == Field::TYPE_BOOL) return reflection.GetBool(message, &field) ? "true" : "false";
  if (field.type() == Field::TYPE_ENUM) {
    const std::string& word = reflection.GetEnum(message, &field)->name();
    return absl::AsciiStrToLower(word.substr(word.find('_') + 1));
  }
  if (field.message_type() == google::protobuf::Duration::descriptor()) {
    return HumanDuration(
        FromProto(dynamic_cast<const google::protobuf::Duration&>(reflection.GetMessage(message, &field))));
  }
  return IsFieldAmong(kQuotedFields, field) ? TextField(message, field.name()) : "";
}

// For a request that is a list of things, such as expectations.
std::string SuitesNamedIn(const Message& message, const Field& list) {
  std::set<std::string> suites;
  for (int i = 0; i < message.GetReflection()->FieldSize(message, &list); ++i) {
    suites.insert(TextField(message.GetReflection()->GetRepeatedMessage(message, &list, i), "suite"));
  }
  return absl::StrJoin(suites, ",");
}

void SummarizeInto(const Message& message, Names& subject, Names& detail) {
  std::vector<const Field*> fields;
  message.GetReflection()->ListFields(message, &fields);
  for (const Field* field : fields) {
    const bool is_message = field->type() == Field::TYPE_MESSAGE;
    if (const std::string summary = SummaryOfField(message, *field); !summary.empty()) {
      detail.push_back(field->name() + '=' + (summary.find(' ') == std::string::npos ? summary : '"' + summary + '"'));
      if (is_message && field->is_repeated() && subject.empty()) subject.push_back(SuitesNamedIn(message, *field));
    } else if (is_message && !field->is_repeated()) {
      Names inner_subject;
      SummarizeInto(message.GetReflection()->GetMessage(message, field), inner_subject, detail);
      if (subject.empty()) subject = inner_subject;
    } else if (IsFieldAmong(kSubjectFields, *field)) {
      subject.push_back(TextField(message, field->name()));
    }
  }
}

}  // namespace

store::AuditRecord AuditRecordOf(const Caller& caller, const Message& request) {
  Names subject;
  Names detail;
  SummarizeInto(request, subject, detail);
  return {.actor = caller.name,
          .action = std::string(absl::StripSuffix(request.GetDescriptor()->name(), "Request")),
          .subject = Shortened(absl::StrJoin(subject, "/"), kMaxSummaryBytes),
          .detail = Shortened(absl::StrJoin(detail, " "), kMaxSummaryBytes)};
}

}  // namespace harrow::auth
