#include "coordinator/farm/reproduction.h"

namespace harrow::farm {

v1::GetReproductionResponse GetReproduction(const Call&, const v1::GetReproductionRequest&) {
  throw FailedPrecondition("GetReproduction is not built yet");
}

}  // namespace harrow::farm
