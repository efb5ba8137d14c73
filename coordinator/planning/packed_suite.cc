#include "coordinator/planning/packed_suite.h"

#include "common/base/digest.h"
#include "common/model/suite_folder.h"

namespace harrow::planning {

PackedSuite PackSuite(const v1::SuiteFolder& folder) {
  PackedSuite packed = {.suite = ParseSuite(folder), .blob = PackSuiteFolder(folder)};
  packed.suite.spec.set_version(Digest(packed.blob));
  return packed;
}

}  // namespace harrow::planning
