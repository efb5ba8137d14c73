find_package(Catch2 CONFIG REQUIRED)

harrow_target(
  harrow-unit-tests PROGRAM
  SOURCES
    bisect_test.cc closing_test.cc concurrency_test.cc cron_test.cc execution_test.cc model_list_test.cc order_test.cc
    property_test.cc results_test.cc scheduler_test.cc sieve_test.cc text_test.cc verdict_test.cc
  LINKS harrow_fuzz_targets harrow_cli_pure harrow_farm harrow_storehouse Catch2::Catch2WithMain)
