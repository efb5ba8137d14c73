find_package(Catch2 CONFIG REQUIRED)

harrow_target(
  harrow-unit-tests PROGRAM
  SOURCES
    bisect_test.cc
    cron_test.cc execution_test.cc model_list_test.cc results_test.cc scheduler_test.cc text_test.cc verdict_test.cc
  LINKS harrow_cli harrow_execution harrow_scheduler harrow_verdict Catch2::Catch2WithMain)
