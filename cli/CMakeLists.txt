# Free of gRPC, so that unit tests and fuzz targets can do without it.
harrow_target(
  harrow_cli_pure
  SOURCES bisect/search.cc bisect/value_list.cc import/e2eshark_md.cc import/log_name.cc
  LINKS common_formats)

harrow_target(
  harrow_cli COLD
  SOURCES
    attempt_choice.cc client.cc command.cc completion.cc dates.cc download.cc filters.cc follow.cc history_records.cc
    home.cc interrupt.cc job_request.cc job_view.cc local_farm.cc records.cc repro_script.cc summary.cc
    upkeep_records.cc
    commands/access.cc commands/agents.cc commands/artifacts.cc commands/bisect.cc commands/compare.cc
    commands/dashboard.cc commands/expect.cc commands/history.cc commands/hooks.cc commands/import.cc commands/jobs.cc
    commands/local.cc commands/logs.cc commands/pools.cc commands/report.cc commands/repro.cc commands/results.cc
    commands/schedules.cc commands/submit.cc commands/suites.cc commands/upkeep.cc
    output/listing.cc output/phrases.cc output/progress.cc output/record.cc output/table.cc output/terminal.cc
  LINKS harrow_cli_pure common_rpc common_program)
add_subdirectory(bisect)
add_subdirectory(expect)
add_subdirectory(import)
add_subdirectory(report)

harrow_target(harrow PROGRAM COLD SOURCES main.cc LINKS harrow_cli)
harrow_link_grpc_statically(harrow)
