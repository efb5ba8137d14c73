#pragma once

// The trailing metadata of a coordinator's answers.
namespace harrow {

// On every answer, which tells the coordinator's own UNAVAILABLE from that of a broken connection.
inline constexpr const char* kVersionTrailer = "harrow-version";
// On a refusal by the rate limit. A full disk has the same status code, and is not worth waiting for.
inline constexpr const char* kRetryAfterTrailer = "retry-after-ms";

}  // namespace harrow
