#include "coordinator/api/suites.h"

#include <algorithm>

#include "common/base/times.h"
#include "common/model/model_list.h"
#include "coordinator/engine/transaction.h"
#include "coordinator/planning/packed_suite.h"
#include "coordinator/store/suites.h"

namespace harrow::api {
namespace {

Names LoadList(store::Database& db, const std::string& suite, const std::string& name) {
  const Lists lists = store::LoadSuite(db, suite).lists;
  if (!lists.contains(name)) throw NotFound("suite {}: {}", suite, UnknownName("list", name, KeysOf(lists)));
  return lists.at(name);
}

v1::Suite DescribeSuite(store::Database& db, const std::string& name) {
  const auto [spec, lists] = store::LoadSuite(db, name);
  v1::Suite suite;
  suite.set_name(name);
  suite.set_version(spec.version());
  *suite.mutable_pushed_at() = ToProto(store::PushedAt(db, name));
  *suite.mutable_params() = spec.params();
  for (const auto& stored : spec.axes()) {
    auto& axis = *suite.add_axes();
    axis.set_name(stored.name());
    *axis.mutable_values() = stored.values();
  }
  for (const auto& [list_name, models] : lists) {
    auto& list = *suite.add_lists();
    list.set_name(list_name);
    list.set_model_count(models.size());
  }
  return suite;
}

}  // namespace

v1::PushSuiteResponse PushSuite(const Call& call, const v1::PushSuiteRequest& request) {
  const planning::PackedSuite packed = planning::PackSuite(request.folder());
  call.data.reserve().CheckRoomFor(packed.blob.size());
  call.data.blobs().Put(packed.blob);
  call.audit.subject = packed.suite.spec.name();
  call.audit.detail = "version=" + packed.suite.spec.version();
  v1::PushSuiteResponse response;
  call.Write([&](engine::Transaction& tx) {
    for (const std::string& warning : store::PushWarnings(tx.db, packed.suite)) response.add_warnings(warning);
    store::PushSuite(tx.db, packed.suite, tx.now);
  });
  response.set_name(packed.suite.spec.name());
  response.set_version(packed.suite.spec.version());
  return response;
}

v1::ListSuitesResponse ListSuites(const Call& call, const v1::ListSuitesRequest& /*request*/) {
  return call.data.Read([](store::Database& db) {
    v1::ListSuitesResponse response;
    for (const std::string& name : store::SuiteNames(db)) {
      *(store::IsBuiltIn(db, name) ? response.add_built_in() : response.add_suites()) = DescribeSuite(db, name);
    }
    return response;
  });
}

v1::SetListResponse SetList(const Call& call, const v1::SetListRequest& request) {
  CheckName("a list", request.name());
  const Names models = WithoutRepeats({request.models().begin(), request.models().end()});
  if (models.empty()) throw InvalidInput("the list has no models; to remove a list, use `harrow list remove`");
  std::ranges::for_each(models, CheckModelName);
  call.Write([&](engine::Transaction& tx) {
    const plan::SuiteSpec suite = store::LoadSuite(tx.db, request.suite()).spec;
    if (suite.has_discover() && request.name() == "all") {
      throw InvalidInput("suite {} discovers its list `all` in each job; give this one another name", suite.name());
    }
    store::SetList(tx.db, suite.name(), request.name(), models);
  });
  return {};
}

v1::GetListResponse GetList(const Call& call, const v1::GetListRequest& request) {
  const Names models =
      call.data.Read([&](store::Database& db) { return LoadList(db, request.suite(), request.name()); });
  v1::GetListResponse response;
  response.mutable_models()->Add(models.begin(), models.end());
  return response;
}

v1::DeleteListResponse DeleteList(const Call& call, const v1::DeleteListRequest& request) {
  call.Write([&](engine::Transaction& tx) {
    LoadList(tx.db, request.suite(), request.name());
    store::DeleteList(tx.db, request.suite(), request.name());
  });
  return {};
}

}  // namespace harrow::api
