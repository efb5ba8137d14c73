harrow_folder(
  base O2
  APART log.cc # The fuzzers link a silent one in its place.
  LINKS
    absl::strings absl::time fmt::fmt nlohmann_json::nlohmann_json OpenSSL::Crypto spdlog::spdlog Threads::Threads
    yaml-cpp::yaml-cpp)
target_link_libraries(common_base PRIVATE PkgConfig::UTF8PROC)
harrow_folder(model O1 LINKS common_base harrow_proto)
harrow_folder(formats O1 LINKS common_model pugixml::pugixml)
harrow_folder(bisect O1 LINKS common_model)
harrow_folder(supervision O2 LINKS common_base)
harrow_folder(program Og LINKS common_base CLI11::CLI11)
harrow_folder(rpc Og LINKS common_base harrow_grpc absl::synchronization)

configure_file(program/version.h.in ${PROJECT_BINARY_DIR}/generated/common/program/version.h)
