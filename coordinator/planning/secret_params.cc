#include "coordinator/planning/secret_params.h"

#include <string>

#include "coordinator/store/access/secrets.h"

namespace harrow::planning {

void CheckParamsHoldNoSecret(store::Database& db, const plan::JobPlan& job) {
  // A shorter one may be an ordinary word, and refusals would let a submitter guess it.
  constexpr size_t kMinSecretBytes = 16;
  for (const auto& stored : store::SecretNames(db)) {
    const std::string& secret = stored.first;
    const std::string value = store::FindSecret(db, secret).value_or("");
    if (value.size() < kMinSecretBytes) continue;
    const auto check = [&](const auto& params) {
      for (const auto& [name, text] : params) {
        if (text.find(value) == std::string::npos) continue;
        throw InvalidInput(
            "param {0} holds the secret {1}, and every viewer can read params; list {1} under the suite's `secrets`, "
            "and read it from the environment",
            name, secret);
      }
    };
    check(job.params());
    for (const plan::RunPlan& run : job.runs()) check(run.params());
  }
}

}  // namespace harrow::planning
