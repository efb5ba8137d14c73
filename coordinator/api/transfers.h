#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/agent.pb.h"

// The calls with which agents move logs, cases, blobs and images. Each is checked against an attempt of the caller's
// own.
namespace harrow::api {

v1::AppendLogResponse AppendLog(const Call& call, const v1::AppendLogRequest& request);
v1::PutCasesResponse PutCases(const Call& call, const v1::PutCasesRequest& request);
v1::PutBlobResponse PutBlob(const Call& call, const v1::PutBlobRequest& request);
v1::GetBlobResponse GetBlob(const Call& call, const v1::GetBlobRequest& request);
v1::PinImageResponse PinImage(const Call& call, const v1::PinImageRequest& request);

}  // namespace harrow::api
