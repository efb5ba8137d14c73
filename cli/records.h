#pragma once

#include <string>

#include "cli/output/record.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/farm.pb.h"

// The JSON and CSV that programs read. Fields may be added here, but never renamed or removed.
namespace harrow::cli {

Record RecordOf(const v1::Job& job);
Record DetailedRecordOf(const v1::Job& job);
Record RecordOf(const v1::Result& result);
Record RecordOf(const v1::Attempt& attempt);
Record RecordOf(const v1::Attempt& attempt, const v1::Artifact& artifact);
Record RecordOf(const v1::Agent& agent);
Record RecordOf(const v1::Suite& suite);
Record RecordOf(const std::string& suite, const v1::Suite::List& list);
Record RecordOf(const v1::ListTokensResponse::Token& token);
Record RecordOf(const v1::ListSecretsResponse::Secret& secret);
Record RecordOf(const v1::Schedule& schedule);
Record RecordOfModel(const std::string& model);

}  // namespace harrow::cli
