find_package(Catch2 CONFIG REQUIRED)

harrow_target(
  harrow-unit-tests Og PROGRAM
  SOURCES
    batching_test.cc bisect_test.cc catch_outcomes.cc closing_test.cc concurrency_test.cc cron_test.cc
    execution_test.cc model_list_test.cc order_test.cc pace_test.cc phrase_matcher_test.cc property_test.cc
    results_test.cc scheduler_test.cc size_test.cc slowdown_test.cc text_test.cc verdict_test.cc
  LINKS harrow_fuzz_targets cli_pure coordinator_api agent_execution Catch2::Catch2WithMain)
