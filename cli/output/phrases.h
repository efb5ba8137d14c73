#pragma once

#include <string>

#include "cli/output/terminal.h"
#include "common/base/names.h"
#include "harrow/v1/farm.pb.h"

// The API's messages in few words, for people.
namespace harrow::cli {

using TextMap = google::protobuf::Map<std::string, std::string>;

// "bfloat16,training"
std::string VariantValues(const TextMap& variant);
// "a=1 b=2", without the empty ones.
std::string Assignments(const TextMap& values);

// "12 pass, 3 fail (2 known, 1 flaky)"
std::string Counts(const v1::Tally& tally);

// "resnet18 [bfloat16,training]", or "prepare torch-zoo".
std::string Subject(const v1::Attempt& attempt);
std::string Subject(const v1::Result& result);

// "mi300-1/3". Empty if it never started, or was imported.
std::string PlaceOf(const v1::Result& result);
// The status, the message and the note; for a result that has none, its metrics.
std::string Detail(const v1::Result& result);

// "2026-03-19 09:30", in this machine's time zone.
std::string LocalTime(const google::protobuf::Timestamp& time);
// From its first attempt to its end, or to now. Empty if it has not started.
std::string Elapsed(const v1::Job& job);
// "in about 2h10m", by the job's forecast. Empty if it has none.
std::string TimeToGo(const v1::Job& job);

// "job 7", "part of job 7", or "".
std::string RerunOf(const v1::Job& job);

// The command that shows an attempt's log, with only the filters that it takes to be unambiguous in this job.
// For an attempt numbered 0, it shows the one that decided the task.
std::string LogCommand(const v1::Job& job, const v1::Attempt& attempt);

}  // namespace harrow::cli
