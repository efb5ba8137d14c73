# Free of gRPC, so that unit tests and fuzz targets can do without it.
set(pure commands/bisect/value_list.cc commands/import/e2eshark_md.cc commands/import/log_name.cc)
harrow_target(cli_pure O1 SOURCES ${pure} LINKS common_bisect common_formats)

harrow_folder(
  . O1
  EXCEPT main.cc ${pure}
  LINKS cli_pure common_program common_rpc PkgConfig::XLSXWRITER pugixml::pugixml)
# The files are short, and each unit pays again for the API's messages and the JSON library.
set_target_properties(cli PROPERTIES UNITY_BUILD_BATCH_SIZE 20)

harrow_target(harrow O1 PROGRAM SOURCES main.cc LINKS cli)
harrow_link_grpc_statically(harrow)
