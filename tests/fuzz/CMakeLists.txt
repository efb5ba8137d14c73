# The targets run under libFuzzer in harrow-fuzz, and as seeded property tests in harrow-unit-tests.
harrow_target(
  harrow_fuzz_targets
  SOURCES device_targets.cc file_targets.cc result_targets.cc stand_ins.cc target.cc text_targets.cc
  LINKS harrow_cli_pure harrow_devices harrow_execution harrow_scheduler harrow_verdict)

if(HARROW_FUZZ)
  harrow_target(harrow-fuzz PROGRAM SOURCES main.cc LINKS harrow_fuzz_targets)
  target_link_options(harrow-fuzz PRIVATE -fsanitize=fuzzer)
  # Generated code is slow to compile and holds none of our parsers.
  target_compile_options(harrow_proto PRIVATE -O0 -g0 -fno-sanitize=all)
  set_target_properties(harrow_proto PROPERTIES UNITY_BUILD OFF)
  # On its own, so that the linker can leave it out for its stand-in.
  set_source_files_properties(${PROJECT_SOURCE_DIR}/agent/devices/tool.cc TARGET_DIRECTORY harrow_devices
                              PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
endif()
