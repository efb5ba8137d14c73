harrow_target(
  harrow_common
  SOURCES
    bounds.cc csv.cc digest.cc expectation_file.cc facts.cc files.cc job_file.cc model_list.cc names.cc placeholders.cc
    process.cc readiness.cc suite_file.cc suite_folder.cc task_command.cc text.cc times.cc token.cc tool.cc variant.cc words.cc
    yaml.cc
    results/dynamo_csv.cc results/e2eshark_json.cc results/formats.cc results/harrow_jsonl.cc results/json.cc
    results/junit_xml.cc results/meaning.cc sizes.cc
  LINKS
    harrow_proto absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto pugixml::pugixml
    yaml-cpp::yaml-cpp)

harrow_target(harrow_log SOURCES log.cc LINKS absl::time fmt::fmt nlohmann_json::nlohmann_json spdlog::spdlog)
harrow_target(
  harrow_supervision
  SOURCES
    supervision/cgroup_tree.cc supervision/keeper_tree.cc supervision/launch.cc supervision/masker.cc
    supervision/process_tree.cc supervision/stop_flag.cc supervision/supervisor.cc
  LINKS harrow_common)
harrow_target(harrow_client SOURCES connection.cc LINKS harrow_common harrow_grpc absl::synchronization)

configure_file(version.h.in ${PROJECT_BINARY_DIR}/generated/common/version.h)
target_include_directories(harrow_common SYSTEM PUBLIC ${PROJECT_BINARY_DIR}/generated)
