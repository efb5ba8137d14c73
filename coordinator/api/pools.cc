#include "coordinator/api/pools.h"

#include "common/rpc/token.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/pools/definition.h"
#include "coordinator/pools/slurm.h"
#include "coordinator/query/pools.h"
#include "coordinator/store/pools.h"

namespace harrow::api {

v1::SetPoolResponse SetPool(const Call& call, const v1::SetPoolRequest& request) {
  v1::SetPoolResponse response;
  *response.mutable_pool() = pools::CompletedPool(request.pool());
  if (Address::Parse(call.identity.address).IsLoopback()) {
    response.add_warnings(fmt::format(
        "agents will call {}, which no other node can reach; start the coordinator with --listen 0.0.0.0:7411",
        call.identity.address));
  }
  call.Write([&](engine::Transaction& tx) {
    const std::optional<store::PoolRecord> earlier = store::FindPool(tx.db, request.pool().name());
    store::PutPool(tx.db, {.spec = response.pool(), .last_number = earlier ? earlier->last_number : 0});
    tx.AdvanceAllJobs();
  });
  // Only a warning, since Slurm may be down for now.
  try {
    pools::Slurm(call.data.path(), -1).TryOut(response.pool());
  } catch (const Unavailable& refusal) {
    response.add_warnings(fmt::format("Slurm would not take its jobs now: {}", refusal.what()));
  }
  return response;
}

v1::DeletePoolResponse DeletePool(const Call& call, const v1::DeletePoolRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    if (store::DeletePool(tx.db, request.name())) return;
    Names known;
    for (const store::PoolRecord& pool : store::Pools(tx.db)) known.push_back(pool.spec.name());
    throw NotFound("{}", UnknownName("pool", request.name(), known));
  });
  return {};
}

v1::ListPoolsResponse ListPools(const Call& call, const v1::ListPoolsRequest& /*request*/) {
  return call.data.Read(query::ListPools);
}

}  // namespace harrow::api
