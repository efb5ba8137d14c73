#pragma once

#include <google/protobuf/message_lite.h>
#include <google/protobuf/repeated_field.h>

#include <string>
#include <string_view>

namespace harrow::store {

// Ends a page at so many rows, or before it outgrows the 4 MiB that gRPC clients accept by default.
class PageBudget {
 public:
  explicit PageBudget(int rows) : rows_(rows) {}

  bool IsSpent() const { return rows_ <= 0 || bytes_ >= kMaxBytes; }
  void Spend(const google::protobuf::MessageLite& row) {
    --rows_;
    bytes_ += row.ByteSizeLong();
  }

 private:
  static constexpr size_t kMaxBytes = size_t{1} << 20;
  int rows_;
  size_t bytes_ = 0;
};

template <typename Row>
struct Page {
  google::protobuf::RepeatedPtrField<Row> rows;
  // Empty on the last page.
  std::string next_token;
};

// The number in a page token, or `first` for no token.
int64_t PagePosition(std::string_view token, int64_t first);

}  // namespace harrow::store
