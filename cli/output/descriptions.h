#pragma once

#include <array>
#include <string>

#include "cli/output/terminal.h"
#include "common/base/names.h"
#include "harrow/v1/admin.pb.h"
#include "harrow/v1/farm.pb.h"

// The API's messages in few words, for people.
namespace harrow::cli {

// The kinds of attempt that have no model. Each has an option of its word, such as --prepare.
inline constexpr std::array kKindsAboutSuite = {v1::ATTEMPT_KIND_RESOLVE, v1::ATTEMPT_KIND_PREPARE,
                                                v1::ATTEMPT_KIND_DISCOVER};
bool IsAboutSuite(v1::AttemptKind kind);

// Whether a suite of it has yet to discover its models, and has no earlier list to go by.
bool AwaitsFirstList(const v1::Job& job);
// "12 tasks", or what is known of them before they are discovered.
std::string DescribePlan(const v1::Job& job);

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

// "mi300-1/3", or "mi300-1/2+3". Empty if it never started, or was imported.
std::string PlaceOf(const v1::Result& result);
std::string PlaceOf(const v1::Attempt& attempt);
// The ids of all its devices.
Names DevicesOf(const v1::Result& result);
Names DevicesOf(const v1::Attempt& attempt);
// Its subject, with its share of the card and whether it is overdue.
std::string Activity(const v1::Attempt& running);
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
// Why it ended as it did, and that it was held to nothing, if so. Empty for a plain pass.
std::string ReasonOf(const v1::Job& job);

// "harrow logs 7 resnet18 --attempt 2", with only the filters that it takes to be unambiguous in this job.
std::string CommandFor(std::string_view command, const v1::Job& job, const v1::Attempt& attempt);
// Enough of it for CommandFor. It has no number, since commands choose this attempt by default.
v1::Attempt DecidingAttempt(const v1::Result& result);
// Shows the log of the attempt that decided the result or, for a flaky pass, of the one that failed.
std::string LogCommand(const v1::Job& job, const v1::Result& result);

// The states of a job that call it.
Names StatesOfHook(const v1::Hook& hook);
std::string StateOfHookCall(const v1::HookCall& call);

// The new result, or the old one of a case that is gone.
const v1::Result& EitherResult(const v1::Change& change);

// "ms in bench [bf16]: +2.1% (1.8 to 2.4), 40 models, by pairs, slower"
std::string DescribeGeomean(const v1::GeomeanVerdict& geomean);

}  // namespace harrow::cli
