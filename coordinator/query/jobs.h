#pragma once

#include "coordinator/query/forecast.h"
#include "coordinator/store/jobs.h"
#include "harrow/v1/farm.pb.h"
#include "harrow/v1/job.pb.h"

// A job as the API shows it. It need not be stored, as in a dry run.
namespace harrow::query {

v1::ListJobsResponse ListJobs(store::Database& db, const v1::ListJobsRequest& request);

// As ListJobs has it.
v1::Job SummarizeJob(store::Database& db, const store::JobRecord& record);
v1::Job DescribeJob(store::Database& db, const store::JobRecord& record);
// The same with a forecast, which costs as much as the whole farm has queued.
v1::Job DescribeJob(store::Database& db, Forecaster& forecaster, const store::JobRecord& record);

}  // namespace harrow::query
