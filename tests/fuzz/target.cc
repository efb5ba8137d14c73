#include "tests/fuzz/target.h"

#include <absl/strings/str_replace.h>
#include <google/protobuf/stubs/logging.h>
#include <google/protobuf/wrappers.pb.h>
#include <iconv.h>

#include <memory>
#include <stdexcept>

#include "common/base/error.h"
#include "common/base/text.h"

namespace harrow::fuzz {
namespace {

// A refusal travels in gRPC's metadata, of which a client takes 8 KiB.
constexpr size_t kMaxRefusalBytes = 4000;

struct Reading {
  bool accepted = false;
  std::string text;

  bool operator==(const Reading&) const = default;
};

// Lets anything but our own Error through.
Reading ReadingOf(const Target& target, std::string_view input) {
  try {
    return {.accepted = true, .text = target.read(input)};
  } catch (const Error& error) {
    Require(!std::string_view(error.what()).empty(), "a refusal says why");
    RequireText(error.what(), kMaxRefusalBytes);
    return {.accepted = false, .text = error.what()};
  }
}

std::string Encoded(std::string text, const char* encoding) {
  std::string bytes(text.size() * 2, '\0');
  char* in = text.data();
  char* out = bytes.data();
  size_t in_left = text.size();
  size_t out_left = bytes.size();
  iconv_t converter = iconv_open(encoding, "UTF-8");
  iconv(converter, &in, &in_left, &out, &out_left);
  iconv_close(converter);
  Require(in_left == 0, "decoded text can be encoded");
  bytes.resize(bytes.size() - out_left);
  return bytes;
}

// One of the ways, so that an input costs two readings and not five.
std::string AsPeopleSaveIt(const std::string& clean) {
  const std::string from_windows = "\uFEFF" + absl::StrReplaceAll(clean, {{"\n", "\r\n"}});
  switch (clean.size() % 4) {
    case 0: return absl::StrReplaceAll(clean, {{"\n", "\r"}});
    case 1: return Encoded(from_windows, "UTF-16LE");
    case 2: return Encoded(from_windows, "UTF-16BE");
    default: return "\uFEFF" + from_windows;
  }
}

}  // namespace

const Targets& AllTargets() {
  static const Targets kTargets = [] {
    Targets all;
    for (const Targets& some : {TextTargets(), FileTargets(), ResultTargets(), DeviceTargets()}) {
      all.insert(all.end(), some.begin(), some.end());
    }
    return all;
  }();
  return kTargets;
}

bool Check(const Target& target, std::string_view input) {
  const google::protobuf::LogSilencer silencer;
  const Reading reading = ReadingOf(target, input);
  // After UTF-16's mark, a NUL would make it UTF-32's.
  if (const std::string clean = DecodeText(input); target.input == Target::Input::kFile && !clean.starts_with('\0')) {
    Require(ReadingOf(target, AsPeopleSaveIt(clean)) == (clean == input ? reading : ReadingOf(target, clean)),
            "a file as people save it reads as the clean one");
  }
  return reading.accepted;
}

void Require(bool holds, std::string_view property) {
  if (!holds) throw std::logic_error(fmt::format("this does not hold: {}", property));
}

void RequireText(std::string_view text, size_t max_bytes) {
  // Protobuf is the judge, since it is what would refuse the text.
  google::protobuf::StringValue message;
  message.set_value(std::string(text));
  Require(message.ParseFromString(message.SerializeAsString()), "text is valid UTF-8");
  Require(text.size() <= max_bytes, "text is within its bound");
}

std::string Sendable(const google::protobuf::Message& message) {
  const std::unique_ptr<google::protobuf::Message> received(message.New());
  Require(received->ParseFromString(message.SerializeAsString()), "what was read can be sent");
  return message.DebugString();
}

void RequireAccepted(const std::function<void()>& read_again) {
  try {
    read_again();
  } catch (const Error& error) {
    Require(false, fmt::format("what was read is accepted again ({})", error.what()));
  }
}

}  // namespace harrow::fuzz
