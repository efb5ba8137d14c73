// Text, and the values that fit on one line.

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "agent/devices/discovery.h"
#include "cli/commands/import/log_name.h"
#include "common/base/error.h"
#include "common/base/files.h"
#include "common/base/paths.h"
#include "common/base/placeholders.h"
#include "common/base/process.h"
#include "common/base/sizes.h"
#include "common/base/text.h"
#include "common/base/times.h"
#include "common/model/variant.h"
#include "common/rpc/token.h"
#include "coordinator/triggers/cron.h"
#include "coordinator/verdict/signature.h"
#include "tests/fuzz/target.h"

namespace harrow::fuzz {
namespace {

void RequireOneLine(const std::string& text, size_t max_bytes = SIZE_MAX) {
  RequireText(text, max_bytes);
  Require(std::ranges::none_of(text, absl::ascii_iscntrl), "text has no control character");
}

std::string ReadText(std::string_view bytes) {
  std::string text = DecodeText(bytes);
  RequireText(text, bytes.size() * 3);
  Require(text.find('\r') == std::string::npos && text.find("\uFEFF") == std::string::npos, "no CR or BOM is left");
  Require(DecodeText(text) == text && ValidUtf8(text) == text, "clean text stays as it is");
  RequireText(ValidUtf8(bytes));
  RequireText(Trimmed(text));
  const size_t bound = 3 + bytes.size() / 2;
  RequireText(Shortened(bytes, bound), bound);
  RequireOneLine(Printable(bytes));
  RequireOneLine(Quoted(bytes), 122);
  Require(bytes == fmt::format("{}", fmt::join(Split(bytes, ','), ",")), "Split loses nothing");
  return text;
}

std::string ReadPlaceholders(std::string_view text) {
  Values themselves;
  for (const std::string& name : PlaceholdersIn(text)) themselves[name] = "{{" + name + "}}";
  RequireAccepted([&] {
    Require(PlaceholdersIn(FillPlaceholders(text, themselves)) == PlaceholdersIn(text), "filling takes one pass");
  });
  if (themselves.empty()) Require(FillPlaceholders(text, {}) == text, "other text stays as it is");
  return FillPlaceholders(text, {{"pr", "3087"}, {"loop", "{{loop}}"}});
}

std::string ReadAddress(std::string_view text) {
  const Address address = Address::Parse(text);
  RequireOneLine(address.ToString());
  RequireAccepted([&] { Require(Address::Parse(address.ToString()).ToString() == address.ToString(), "round trip"); });
  if (address.IsLoopback() && address.host != "localhost") {
    Require(std::ranges::none_of(address.host, absl::ascii_isalpha), "no other host's name counts as loopback");
  }
  return address.BareHost();
}

std::string ReadToken(std::string_view text) {
  Token token;
  try {
    token = Token::Parse(text, "the file");
  } catch (const Error& error) {
    Require(std::string_view(error.what()).ends_with("starts with harrow1~"), "a refusal never repeats the text");
    throw;
  }
  Require(token.ToString() == Trimmed(text), "round trip");
  RequireOneLine(token.address);
  RequireText(token.AuthorityPem());
  return token.ToString();
}

std::string ReadDuration(std::string_view text) {
  const absl::Duration duration = ParseDuration(std::string(text));
  Require(duration >= absl::Milliseconds(1) && duration <= absl::Hours(24 * 365), "a duration is in range");
  Require(absl::AbsDuration(FromProto(ToProto(duration)) - duration) < absl::Nanoseconds(1), "it can be stored");
  if (duration >= absl::Seconds(1)) {
    RequireAccepted(
        [&] { Require(duration - ParseDuration(HumanDuration(duration)) < absl::Minutes(1), "round trip"); });
  }
  return HumanDuration(duration);
}

std::string ReadSize(std::string_view text) {
  const uint64_t bytes = ParseSize(text);
  RequireAccepted([&] {
    const uint64_t again = ParseSize(HumanSize(bytes));
    Require(std::max(again, bytes) - std::min(again, bytes) <= bytes / 20, "round trip, to one decimal");
  });
  return HumanSize(bytes);
}

std::string ReadVariant(std::string_view text) {
  const Values variant = ParseVariant(text);
  for (const auto& [axis, value] : variant) {
    CheckVariableName("an axis", axis);
    CheckAxisValue(value);
  }
  RequireAccepted([&] { Require(ParseVariant(FormatVariant(variant)) == variant, "round trip"); });
  return FormatVariant(variant);
}

std::string ReadPath(std::string_view text) {
  const std::string path(text);
  if (IsContainedPath(path)) {
    Require((fs::path("/in") / path).lexically_normal().string() == "/in/" + path, "a contained path stays inside");
  }
  const std::string model = ValidUtf8(text);
  CheckModelName(model);
  std::string name = PathComponent(model);
  Require(IsContainedPath(name) && name.find('/') == std::string::npos, "a model's name becomes one file name");
  RequireText(name, 255);
  return name;
}

std::string ReadCron(std::string_view text) {
  const triggers::Cron cron{std::string(text)};
  // Its clocks change by half an hour.
  absl::TimeZone zone;
  Require(absl::LoadTimeZone("Australia/Lord_Howe", &zone), "tzdata is installed");
  const absl::Time start = absl::FromCivil(absl::CivilHour(2026, 10, 4, 1), zone);
  const absl::Time next = cron.Next(start, zone);
  Require(next > start && cron.Next(next, zone) > next, "time goes on");
  Require(cron.Next(next - absl::Seconds(1), zone) == next, "the next time does not depend on when one asks");
  return absl::FormatTime(next);
}

// The model's name, and the message on the lines after it.
std::string ReadSignature(std::string_view bytes) {
  const std::string text = ValidUtf8(bytes);
  const std::string model = text.substr(0, text.find('\n'));
  v1::Case row;
  row.set_outcome(v1::OUTCOME_FAIL);
  row.set_message(text.substr(model.size()));
  RequireOneLine(verdict::Describe(row), 300);
  std::string signature = verdict::Signature(row, model);
  RequireOneLine(signature, 300);
  Require(std::ranges::none_of(signature, absl::ascii_isdigit), "every number is masked");
  return signature;
}

std::string ReadLogName(std::string_view text) {
  const fs::path path(text);
  const auto name = cli::SplitLogName(path);
  if (!name) throw InvalidInput("not a log's name");
  std::string stem =
      absl::StrJoin(Names{"inductor", name->suite, name->dtype, name->mode, name->device, name->scenario}, "_");
  Require(stem == absl::AsciiStrToLower(path.stem().string()), "the parts make up the name");
  return stem;
}

std::string ReadCards(std::string_view text) {
  const auto cards = devices::ParseCards(text);
  if (!cards || cards->empty()) return "";
  std::string list = absl::StrJoin(*cards, ",");
  RequireAccepted([&] { Require(devices::ParseCards(list) == cards, "round trip"); });
  return list;
}

std::string ReadProcessIdentity(std::string_view text) {
  const auto process = ProcessIdentity::Parse(text);
  if (!process) throw InvalidInput("not a process");
  Require(process->pid > 1, "a damaged record never names init, a group or every process");
  const auto again = ProcessIdentity::Parse(process->ToString());
  Require(again && again->ToString() == process->ToString(), "round trip");
  return process->ToString();
}

}  // namespace

Targets TextTargets() {
  using enum Target::Input;
  return {
      {"text", kFile, ReadText, {"naïve \x1B[31mred\x1B[0m € 😀\n\u00A0a,b\r\n", "caf\xE9\n", "\x1B[é"}},
      {"placeholders", kBytes, ReadPlaceholders, {"pull-{{pr}} {{ loop }} {{a b}} {{{pr}}}"}},
      {"address", kBytes, ReadAddress, {"127.0.0.1:7411", "[::1]:80", "127.example.org:1"}},
      {"token", kBytes, ReadToken, {"harrow1~farm:7411~aGFycm93~" + std::string(64, 'a') + "\n"}},
      {"duration", kBytes, ReadDuration, {"1h30m", "7d", "0.25s"}},
      {"size", kBytes, ReadSize, {"512MiB", "1.5 GB", "0"}},
      {"variant", kBytes, ReadVariant, {"mode=training, dtype=amp_bf16,"}},
      {"path", kBytes, ReadPath, {"out/a.txt", "../org/bert%2F"}},
      {"cron", kBytes, ReadCron, {"*/15 2-4,9 1 jan-oct sun", "0 0 29 2 */7", "@weekly"}},
      {"signature", kBytes, ReadSignature, {"bert\nbert: no 1.5 GiB at 0x7f01 in /tmp/a.py:17, shape [2, 3]"}},
      {"inductor-log-name", kBytes, ReadLogName, {"a/inductor_timm_models_amp_bf16_training_xpu_accuracy.csv"}},
      {"cards", kBytes, ReadCards, {"0, 2,0x10", "all", "none"}},
      {"process-identity", kBytes, ReadProcessIdentity, {"4242 boot/17\n"}},
  };
}

}  // namespace harrow::fuzz
