# The targets run under libFuzzer in harrow-fuzz, and as seeded property tests in harrow-unit-tests.
harrow_target(
  harrow_fuzz_targets O1
  SOURCES device_targets.cc file_targets.cc result_targets.cc stand_ins.cc target.cc text_targets.cc
  LINKS cli_pure agent_devices agent_health common_formats coordinator_triggers coordinator_verdict)

# libFuzzer has the main function. Without it, this is still compiled and linted.
if(NOT HARROW_FUZZ)
  harrow_target(harrow_fuzz_entry Og SOURCES main.cc LINKS harrow_fuzz_targets)
else()
  harrow_target(harrow-fuzz O2 PROGRAM SOURCES main.cc LINKS harrow_fuzz_targets)
  target_link_options(harrow-fuzz PRIVATE -fsanitize=fuzzer)
  # Generated code is slow to compile and holds none of our parsers.
  target_compile_options(harrow_proto PRIVATE -O0 -g0 -fno-sanitize=all)
endif()
