#pragma once

#include <string>
#include <vector>

#include "common/model/ids.h"
#include "common/model/suite_file.h"
#include "coordinator/store/sql/database.h"
#include "coordinator/store/sql/page.h"
#include "harrow/v1/history.pb.h"

// An expectation is known by its suite, model, case, variant and labels.
namespace harrow::store {

void PutExpectation(Database& db, const v1::Expectation& expectation);
// Returns whether there was one.
bool DeleteExpectation(Database& db, const v1::Expectation& expectation);
// Oldest first, expired ones included.
std::vector<v1::Expectation> ExpectationsOf(Database& db, const std::string& suite);
Names SuitesWithExpectations(Database& db);
// An empty suite or model matches all.
Page<v1::Expectation> ListExpectations(Database& db, const std::string& suite, const std::string& model, int page_size,
                                       const std::string& page_token);

// What a stage was submitted with.
void PinExpectations(Database& db, StageId stage, const plan::Expectations& expectations);
plan::Expectations PinnedExpectations(Database& db, StageId stage);

}  // namespace harrow::store
