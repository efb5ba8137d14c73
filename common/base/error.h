#pragma once

#include <absl/status/status.h>
#include <fmt/core.h>

#include <stdexcept>
#include <string>
#include <utility>

namespace harrow {

// A failure of the world, not of our code. Its message is written for the user, and its code is what gRPC carries.
class Error : public std::runtime_error {
 public:
  Error(absl::StatusCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  absl::StatusCode code() const { return code_; }

 private:
  absl::StatusCode code_;
};

template <absl::StatusCode Code>
class CodedError : public Error {
 public:
  template <typename... Args>
  explicit CodedError(fmt::format_string<Args...> format, Args&&... args)
      : Error(Code, fmt::format(format, std::forward<Args>(args)...)) {}
};

using InvalidInput = CodedError<absl::StatusCode::kInvalidArgument>;
using NotFound = CodedError<absl::StatusCode::kNotFound>;
using AlreadyExists = CodedError<absl::StatusCode::kAlreadyExists>;
using FailedPrecondition = CodedError<absl::StatusCode::kFailedPrecondition>;
using Unauthenticated = CodedError<absl::StatusCode::kUnauthenticated>;
using PermissionDenied = CodedError<absl::StatusCode::kPermissionDenied>;
using Unavailable = CodedError<absl::StatusCode::kUnavailable>;
using DeadlineExceeded = CodedError<absl::StatusCode::kDeadlineExceeded>;
using Aborted = CodedError<absl::StatusCode::kAborted>;
using DataLoss = CodedError<absl::StatusCode::kDataLoss>;

}  // namespace harrow
