#pragma once

#include <absl/time/time.h>

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/error.h"
#include "common/base/names.h"

namespace harrow {

// A value in a YAML or JSON file that knows where it was written, so that any complaint about it can say so.
// Scalars stay text: `1.10` and `no` are never turned into anything else.
class Yaml {
 public:
  // Without a `file_name`, errors carry no position.
  static Yaml Parse(std::string_view bytes, const std::string& file_name);

  // False if absent, null or "".
  bool IsSet() const { return kind_ != Kind::kText || !text_.empty(); }
  bool IsText() const { return kind_ == Kind::kText; }
  bool IsMap() const { return kind_ == Kind::kMap; }

  // The key that this value stands under.
  const std::string& key() const { return key_; }

  const std::string& Text() const;
  bool Boolean() const;
  int Integer(int min, int max) const;
  absl::Duration Duration() const;

  // The items of a list, or the comma-separated parts of a text. Items that are not set are left out.
  std::vector<Yaml> Items() const;
  Names Texts() const;
  // Like Items, but an empty item of a list is kept.
  std::vector<Yaml> Arguments() const;

  // The values of a map, in the file's order.
  std::vector<Yaml> Entries() const;
  // An absent key gives a value that is not set.
  Yaml operator[](std::string_view key) const;
  void AllowKeys(const Names& keys) const;

  // A copy with placeholders filled in all its texts.
  Yaml Filled(const Values& values) const;

  [[noreturn]] void Fail(std::string_view message) const;

  // Runs `check`, and gives any InvalidInput from it this value's position.
  template <typename Check>
  auto Blame(const Check& check) const {
    try {
      return check();
    } catch (const InvalidInput& error) {
      Fail(error.what());
    }
  }

 private:
  enum class Kind : std::uint8_t { kText, kList, kMap };
  class Builder;

  void ExpectMap() const;
  Yaml WithText(std::string text) const;
  std::string Subject() const;

  Kind kind_ = Kind::kText;
  std::string key_;
  std::string text_;
  std::vector<Yaml> children_;
  std::shared_ptr<const std::string> file_name_;
  int line_ = 1;
};

}  // namespace harrow
