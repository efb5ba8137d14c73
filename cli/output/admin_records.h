#pragma once

#include <string>
#include <vector>

#include "cli/output/record.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/farm.pb.h"
#include "harrow/v1/overview.pb.h"

// As job_records.h, for what admins manage.
namespace harrow::cli {

Record RecordOf(const v1::Agent& agent);
Record RecordOf(const v1::Suite& suite);
Record RecordOf(const std::string& suite, const v1::Suite::List& list);
Record RecordOf(const v1::ListTokensResponse::Token& token);
Record RecordOf(const v1::ListSecretsResponse::Secret& secret);
Record RecordOf(const v1::Schedule& schedule);
Record RecordOfModel(const std::string& model);
Record RecordOf(const v1::Hook& hook, const v1::ListHooksResponse& all);
// `by` says what its name is of.
Record RecordOf(const std::string& by, const v1::UsageShare& share);
Record RecordOf(const v1::PoolStatus& status);
Record RecordOf(const v1::AuditEntry& entry);
Record RecordOf(const v1::CheckIntegrityResponse& findings);

}  // namespace harrow::cli
