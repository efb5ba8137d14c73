#pragma once

#include "coordinator/api/call.h"
#include "harrow/v1/farm.pb.h"

// The calls that read attempts, with their logs and artifacts.
namespace harrow::api {

v1::ListAttemptsResponse ListAttempts(const Call& call, const v1::ListAttemptsRequest& request);
v1::ReadLogResponse ReadLog(const Call& call, const v1::ReadLogRequest& request);
v1::ReadArtifactResponse ReadArtifact(const Call& call, const v1::ReadArtifactRequest& request);
v1::GetReproductionResponse GetReproduction(const Call& call, const v1::GetReproductionRequest& request);

}  // namespace harrow::api
