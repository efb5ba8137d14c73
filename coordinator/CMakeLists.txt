harrow_folder(scheduler LINKS common_model)
harrow_folder(verdict LINKS common_formats PkgConfig::RE2)
harrow_folder(health LINKS common_model)
harrow_folder(store LINKS common_model SQLite::SQLite3)
harrow_folder(
  farm LINKS coordinator_scheduler coordinator_verdict coordinator_health coordinator_store common_rpc
    PkgConfig::PROMETHEUS)
harrow_folder(pools COLD LINKS coordinator_farm common_supervision)
harrow_folder(triggers COLD LINKS coordinator_farm common_supervision)
harrow_folder(service COLD LINKS coordinator_pools common_rpc gRPC::grpc++_reflection Boost::headers)
harrow_folder(web COLD LINKS coordinator_farm common_rpc Boost::headers)

harrow_target(
  harrow-coordinator PROGRAM COLD
  SOURCES main.cc
  LINKS coordinator_service coordinator_triggers coordinator_web common_program)
harrow_use_jemalloc(harrow-coordinator)

harrow_embed(migrations.inc store/migrations [[R"file(@content@)file",]])
harrow_embed(dashboard.inc web/dashboard [[{"@name@", R"file(@content@)file"},]])
